// Package pretrained runs and fine-tunes published text encoders: BERT, DistilBERT, RoBERTa,
// XLM-RoBERTa, MPNet, ModernBERT, and Qwen3 as an embedder. It reads the folders of Python's
// transformers and sentence-transformers, and gives their results.
//
//	model, err := pretrained.Fetch(ctx, exec.NewCPU(), "sentence-transformers/all-MiniLM-L6-v2")
//	embeddings, err := model.Embed(ctx, "Fish swim.", "Birds fly.")
//
// Only [Fetch] uses the network. [Load] and [LoadFS] take a folder.
//
// # Many texts
//
// [Model.Embed], [Model.Classify], [Model.Rerank] and [Model.FindEntities] go from strings to
// results in one call.
//
// # In a graph
//
// [Model.Tokenize] and its like give [Tokens]. [Model.Hidden], [Model.HiddenWords], [Model.Vector],
// [Model.Logits], [Model.Scores] and [Model.Entities] record the model for those into any graph: one
// that trains, an example of Each, or a request of a Server. As with the layers of package nn, a
// failure sticks to the graph, and dropout follows the graph's switch.
//
// # Errors
//
// A text that does not fit the model is an [ErrTooLong], unless [Truncate] allows cutting it. An
// architecture or a setting of it that is not supported is an errors.ErrUnsupported, a damaged
// config or tensor a checkpoint.ErrFormat, and a missing tensor a checkpoint.ErrMismatch. Asking a
// model for a head that it lacks is a graph.ErrArgument.
//
// The file docs/pretrained.md has the rest.
package pretrained
