// Package optim updates parameters from their gradients. Updates run on the
// parameters' device, and a step never waits for it.
//
// A constructor names the rule. A step then does the following to every parameter
// that is not frozen, and drops the gradients:
//
//  1. With [Clip], it scales the gradients down.
//  2. It applies the rule, with the learning rate multiplied by any [Warmup], [LinearDecay]
//     or [CosineDecay], and by the parameter's [ScaleRate]. A dense parameter with no
//     gradient is updated as if it had one of zero, so its momentum carries on. A lookup table
//     is updated only in the rows that have a gradient, unless the optimizer has [DenseTables].
//  3. With [WeightDecay], it shrinks the weights.
//  4. With [ExponentialAverage] or [CumulativeAverage], it adds them to their averages.
//  5. With [Cyclical], it moves the learning rate.
//
// A step does none of this if no parameter has a gradient, or if the gradient is
// not finite, and then it does not count as a step in any formula.
//
// In the formulas w is a weight, g its gradient, η the learning rate and t the
// number of the step, from 1. Each parameter has its own t, which starts at its first
// gradient and stands still while it is frozen. All rows of a table
// share t, whether or not a step touches them. Other letters are state that the rule
// keeps, which starts at zero.
//
// A constructor returns no error. If it is given a value that is out of range, or
// an option that its rule has no use for, the optimizer's methods fail with
// graph.ErrArgument.
package optim
