// Package tokenizer turns text into the ids that a published model expects. It reads
// the files of Hugging Face's tokenizers library and gives the same ids and offsets.
//
// A text goes through these steps, each with a file of its own:
//
//	added.go        finds the added tokens, such as [MASK], before and after normalising
//	normalize.go    rewrites the rest, keeping each byte's place in the input (text.go)
//	pretokenize.go  splits it into words
//	model.go        splits each word into tokens, by WordPiece, BPE or Unigram
//	truncate.go     keeps as many as the limit allows, and reads little further
//	postprocess.go  puts the special tokens around them
//
// A byte that is not UTF-8 is read as U+FFFD. Padding, truncation and BPE's dropout
// in tokenizer.json are ignored.
//
// To keep the time linear and to stop early, a word of more than 16,384 symbols is split
// in parts, and a pair of texts that each have more tokens than that may be compared by
// their bytes. There the result can differ from the reference's. So it can for a text of
// over 256 KiB and 32 bytes for each token of the limit, which is cut however few tokens it has.
package tokenizer
