package optim

import "github.com/shoal-ml/shoal/graph"

// rule is an update, written as element-wise programs.
type rule struct {
	// name is written to checkpoints, like those of moments and variables: none may change.
	name string
	// moments names the tensors that the rule keeps for each parameter.
	moments []string
	// prepare runs once a step for each parameter, and returns the factors that its
	// elements share. If it is nil, the only factor is the learning rate.
	prepare func(c *control, rate term) (factors []term)
	// update replaces the moments by their new values, and returns the new weight.
	update func(w, g term, factors, moments []term) term
	// simplex means that update returns logarithms, of which each dense parameter
	// and each row of a table is to take the softmax.
	simplex bool
	// decays means that the rule has a weight decay of its own.
	decays bool
}

// NewSGD returns gradient descent, w −= η·g. With a [Momentum] μ, it is
//
//	m = μ·m − η·g
//	w += m
func NewSGD(params *graph.Params, rate float32, options ...Option) *Optimizer {
	c := newConfig(options)
	mu := c.take("momentum", 0)
	if mu == 0 {
		return newOptimizer(params, rate, c, rule{
			name:   "sgd",
			update: func(w, g term, rate, _ []term) term { return w.sub(rate[0].mul(g)) },
		})
	}
	return newOptimizer(params, rate, c, rule{
		name:    "momentum",
		moments: []string{"m"},
		update: func(w, g term, rate, m []term) term {
			m[0] = m[0].scale(mu).sub(rate[0].mul(g))
			return w.add(m[0])
		},
	})
}

// NewEG returns exponentiated gradient descent (Kivinen and Warmuth, 1997), for
// weights that are probabilities: none of them may be negative.
//
//	m = μ·m − η·g
//	w = w·eᵐ / Σ w·eᵐ
//
// The sum is over one dense parameter or one row of a table. By default μ is 0.9.
func NewEG(params *graph.Params, rate float32, options ...Option) *Optimizer {
	c := newConfig(options)
	mu := c.take("momentum", 0.9)
	return newOptimizer(params, rate, c, rule{
		name:    "eg",
		moments: []string{"m"},
		simplex: true,
		update: func(w, g term, rate, m []term) term {
			m[0] = m[0].scale(mu).sub(rate[0].mul(g))
			return w.log().add(m[0])
		},
	})
}

// NewAdagrad returns Adagrad (Duchi, Hazan and Singer, 2011). By default ε is 1e-20.
//
//	v += g²
//	w −= η·g/√(v + ε)
func NewAdagrad(params *graph.Params, rate float32, options ...Option) *Optimizer {
	c := newConfig(options)
	epsilon := c.take("epsilon", 1e-20)
	return newOptimizer(params, rate, c, rule{
		name:    "adagrad",
		moments: []string{"v"},
		update: func(w, g term, rate, v []term) term {
			v[0] = v[0].add(g.square()).min(g.constant(unbounded)) // at +Inf, w would never move again
			return w.sub(rate[0].mul(g).div(v[0].shift(epsilon).sqrt()))
		},
	})
}

// NewRMSProp returns RMSProp (Tieleman and Hinton, 2012). By default ρ is 0.95 and
// ε is 1e-20.
//
//	v = ρ·v + (1−ρ)·g²
//	w −= η·g/√(v + ε)
func NewRMSProp(params *graph.Params, rate float32, options ...Option) *Optimizer {
	c := newConfig(options)
	rho, epsilon := c.take("rho", 0.95), c.take("epsilon", 1e-20)
	return newOptimizer(params, rate, c, rule{
		name:    "rmsprop",
		moments: []string{"v"},
		update: func(w, g term, rate, v []term) term {
			v[0] = v[0].blend(rho, g.square())
			return w.sub(rate[0].mul(g).div(v[0].shift(epsilon).sqrt()))
		},
	})
}

// NewAdadelta returns Adadelta (Zeiler, 2012), as published if the rate is 1. By
// default ρ is 0.95 and ε is 1e-6.
//
//	v = ρ·v + (1−ρ)·g²
//	δ = g·√(u + ε)/√(v + ε)
//	u = ρ·u + (1−ρ)·δ²
//	w −= η·δ
func NewAdadelta(params *graph.Params, rate float32, options ...Option) *Optimizer {
	c := newConfig(options)
	rho, epsilon := c.take("rho", 0.95), c.take("epsilon", 1e-6)
	return newOptimizer(params, rate, c, rule{
		name:    "adadelta",
		moments: []string{"v", "u"},
		update: func(w, g term, rate, moments []term) term {
			v, u := moments[0].blend(rho, g.square()), moments[1]
			delta := g.mul(u.shift(epsilon).sqrt()).div(v.shift(epsilon).sqrt())
			moments[0], moments[1] = v, u.blend(rho, delta.square())
			return w.sub(rate[0].mul(delta))
		},
	})
}
