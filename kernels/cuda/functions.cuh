// The element-wise operations that few programs use and that take much code.
#pragma once

#include "step.cuh"

// digamma follows its definition in package internal/elem.
DEVICE double digamma(double x) {
  constexpr double Pi = 3.14159265358979323846, Asymptotic = 10;
  double y = 0;
  if (x < 0) {
    if (x == floor(x)) return NAN;
    y = -Pi * cospi(x) / sinpi(x);
    x = 1 - x;
  }
  for (; x < Asymptotic; x++) y -= 1 / x;
  const double z = 1 / (x * x);
  return y + log(x) - 0.5 / x - z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z / 240)));
}

// applyRare is a real call, which keeps its code and its registers out of the
// interpreter's loop. The gamma functions are in double, since they cancel below 0.
__device__ __noinline__ float applyRare(Op op, float a, float b, float k) {
  switch (op) {
    case Op::LGamma: return lgamma(double(a));
    case Op::Digamma: return digamma(a);
    case Op::Sin: return sinf(a);
    case Op::Cos: return cosf(a);
    case Op::Tan: return tanf(a);
    case Op::Asin: return asinf(a);
    case Op::Acos: return acosf(a);
    case Op::Atan: return atanf(a);
    case Op::Sinh: return sinhf(a);
    case Op::Cosh: return coshf(a);
    case Op::Asinh: return asinhf(a);
    case Op::Acosh: return acoshf(a);
    case Op::Atanh: return atanhf(a);
    case Op::Softplus: return fmaxf(a, 0) + log1pf(expf(-fabsf(a)));
    case Op::ELU: return a > 0 ? a : k * expm1f(a);
    case Op::Round: return roundf(a);
    case Op::Floor: return floorf(a);
    case Op::Pow: return powf(a, b);
    default: return NAN;
  }
}
