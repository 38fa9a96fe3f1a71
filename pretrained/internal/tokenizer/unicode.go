package tokenizer

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// The reference takes its classes of characters from several versions of Unicode: 8 for
// BERT's, 9 for normal forms, 16 for regular expressions and 17 for case. Here they are
// made from Go's tables, less what came later, with the few characters that changed class.
var unicode8, unicode9, unicode15 = rangetable.Assigned("8.0.0"), rangetable.Assigned("9.0.0"), rangetable.Assigned("15.0.0")

func isBERTControl(r rune) bool {
	return r == utf8.RuneError || r != '\t' && !isNewline(r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(unicode8, r)
}

func isBERTPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.IsPunct(r) && unicode.Is(unicode8, r) || r == 0x166D || r == 0x111C9
}

func isBERTAccent(r rune) bool {
	switch r {
	case 0x1734, 0x1171E:
		return true
	case 0x1885, 0x1886, 0xA9BD, 0x111C9:
		return false
	}
	return unicode.Is(unicode.Mn, r) && unicode.Is(unicode8, r)
}

func isCombiningMark(r rune) bool {
	return unicode.IsMark(r) && unicode.Is(unicode9, r) && r != 0x111C9 || r == 0x1CF2 || r == 0x1CF3
}

func hasNormalForms(r rune) bool { return unicode.Is(unicode9, r) }

func isLetter(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsLetter(r)
	}
	return unicode.IsLetter(r) && unicode.Is(unicode15, r) || unicode.Is(letters16, r)
}

func isNumber(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsNumber(r)
	}
	return unicode.IsNumber(r) && unicode.Is(unicode15, r) || unicode.Is(digits16, r)
}

// isDigit is the class of the Digits pre-tokenizer.
func isDigit(r rune) bool { return isNumber(r) || unicode.Is(numbers17, r) }

// isWordCharacter is \w.
func isWordCharacter(r rune) bool {
	return isLetter(r) || unicode.In(r, digits16, marks16) || unicode.Is(unicode15, r) &&
		unicode.In(r, unicode.Nd, unicode.M, unicode.Pc, unicode.Nl, unicode.Other_Alphabetic, unicode.Join_Control)
}

func toLower(r rune) rune {
	for _, c := range capitals17 {
		if r < c.first {
			break
		}
		if r <= c.last {
			return c.lower + r - c.first
		}
	}
	return unicode.ToLower(r)
}

// bertChinese holds the ideographs that BERT takes for words.
var bertChinese = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1}, {Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// What Unicode has gained since version 15, up to the version in the name.
var (
	letters16 = &unicode.RangeTable{
		R16: []unicode.Range16{
			{Lo: 0x1C89, Hi: 0x1C8A, Stride: 1}, {Lo: 0xA7CB, Hi: 0xA7CD, Stride: 1}, {Lo: 0xA7DA, Hi: 0xA7DC, Stride: 1},
		},
		R32: []unicode.Range32{
			{Lo: 0x105C0, Hi: 0x105F3, Stride: 1}, {Lo: 0x10D4A, Hi: 0x10D65, Stride: 1}, {Lo: 0x10D6F, Hi: 0x10D85, Stride: 1},
			{Lo: 0x10EC2, Hi: 0x10EC4, Stride: 1}, {Lo: 0x11380, Hi: 0x11389, Stride: 1}, {Lo: 0x1138B, Hi: 0x1138B, Stride: 1},
			{Lo: 0x1138E, Hi: 0x1138E, Stride: 1}, {Lo: 0x11390, Hi: 0x113B5, Stride: 1}, {Lo: 0x113B7, Hi: 0x113B7, Stride: 1},
			{Lo: 0x113D1, Hi: 0x113D1, Stride: 1}, {Lo: 0x113D3, Hi: 0x113D3, Stride: 1}, {Lo: 0x11BC0, Hi: 0x11BE0, Stride: 1},
			{Lo: 0x13460, Hi: 0x143FA, Stride: 1}, {Lo: 0x16100, Hi: 0x1611D, Stride: 1}, {Lo: 0x16D40, Hi: 0x16D6C, Stride: 1},
			{Lo: 0x18CFF, Hi: 0x18CFF, Stride: 1}, {Lo: 0x1E5D0, Hi: 0x1E5ED, Stride: 1}, {Lo: 0x1E5F0, Hi: 0x1E5F0, Stride: 1},
			{Lo: 0x2EBF0, Hi: 0x2EE5D, Stride: 1},
		},
	}
	digits16 = &unicode.RangeTable{
		R32: []unicode.Range32{
			{Lo: 0x10D40, Hi: 0x10D49, Stride: 1}, {Lo: 0x116D0, Hi: 0x116E3, Stride: 1}, {Lo: 0x11BF0, Hi: 0x11BF9, Stride: 1},
			{Lo: 0x16130, Hi: 0x16139, Stride: 1}, {Lo: 0x16D70, Hi: 0x16D79, Stride: 1}, {Lo: 0x1CCF0, Hi: 0x1CCF9, Stride: 1},
			{Lo: 0x1E5F1, Hi: 0x1E5FA, Stride: 1},
		},
	}
	marks16 = &unicode.RangeTable{
		R16: []unicode.Range16{
			{Lo: 0x0897, Hi: 0x0897, Stride: 1},
		},
		R32: []unicode.Range32{
			{Lo: 0x10D69, Hi: 0x10D6D, Stride: 1}, {Lo: 0x10EFC, Hi: 0x10EFC, Stride: 1}, {Lo: 0x113B8, Hi: 0x113C0, Stride: 1},
			{Lo: 0x113C2, Hi: 0x113C2, Stride: 1}, {Lo: 0x113C5, Hi: 0x113C5, Stride: 1}, {Lo: 0x113C7, Hi: 0x113CA, Stride: 1},
			{Lo: 0x113CC, Hi: 0x113D0, Stride: 1}, {Lo: 0x113D2, Hi: 0x113D2, Stride: 1}, {Lo: 0x113E1, Hi: 0x113E2, Stride: 1},
			{Lo: 0x11F5A, Hi: 0x11F5A, Stride: 1}, {Lo: 0x1611E, Hi: 0x1612F, Stride: 1}, {Lo: 0x1E5EE, Hi: 0x1E5EF, Stride: 1},
		},
	}
	numbers17 = &unicode.RangeTable{
		R32: []unicode.Range32{
			{Lo: 0x11DE0, Hi: 0x11DE9, Stride: 1}, {Lo: 0x16FF4, Hi: 0x16FF6, Stride: 1},
		},
	}
	capitals17 = []struct{ first, last, lower rune }{
		{0x1C89, 0x1C89, 0x1C8A}, {0xA7CB, 0xA7CB, 0x0264}, {0xA7CC, 0xA7CC, 0xA7CD}, {0xA7CE, 0xA7CE, 0xA7CF},
		{0xA7D2, 0xA7D2, 0xA7D3}, {0xA7D4, 0xA7D4, 0xA7D5}, {0xA7DA, 0xA7DA, 0xA7DB}, {0xA7DC, 0xA7DC, 0x019B},
		{0x10D50, 0x10D65, 0x10D70}, {0x16EA0, 0x16EB8, 0x16EBB},
	}
)
