package tokenizer

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

var unicode8, unicode9 = rangetable.Assigned("8.0.0"), rangetable.Assigned("9.0.0")

var bertChinese = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1}, {Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1}},
}

func isBERTControl(r rune) bool {
	return r == utf8.RuneError || r != '\t' && !isNewline(r) && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(unicode8, r)
}

func isBERTPunctuation(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsPunct(r) || unicode.IsSymbol(r)
	}
	return unicode.IsPunct(r) && unicode.Is(unicode8, r)
}

func isBERTAccent(r rune) bool    { return unicode.Is(unicode.Mn, r) && unicode.Is(unicode8, r) }
func isCombiningMark(r rune) bool { return unicode.IsMark(r) && unicode.Is(unicode9, r) }
func hasNormalForms(r rune) bool  { return unicode.Is(unicode9, r) }
func isLetter(r rune) bool        { return unicode.IsLetter(r) }
func isNumber(r rune) bool        { return unicode.IsNumber(r) }
func toLower(r rune) rune         { return unicode.ToLower(r) }

func isWordCharacter(r rune) bool {
	return isLetter(r) || unicode.In(r, unicode.Nd, unicode.M, unicode.Pc, unicode.Nl, unicode.Other_Alphabetic, unicode.Join_Control)
}
