// Rotate. A unit is one angle of one column, and its team divides the heads.
#pragma once

#include "unit.cuh"

DEVICE void rotateTile(const Step& s, const Unit& u) {
  constexpr double Pi = 3.14159265358979323846;
  if (!u.live) return;
  const u64 size = dim(s, 0, u.row), heads = dim(s, 1, u.row), half = size / 2;
  const u64 i = u.index % half, column = u.index / half;
  const double angle = double(dim(s, 3, u.row) + column) * pow(double(floatDim(s, 4, u.row)), -double(i) / half);
  double wideSine, wideCosine;
  sincospi(angle / Pi, &wideSine, &wideCosine);  // sincos would need a stack
  const float sine = s.transA ? -wideSine : wideSine, cosine = wideCosine;

  const float* x = in(s, 0, u.row);
  float* y = out(s, u.row);
  for (u64 head = u.member; head < heads; head += u.team) {
    const u64 first = i + size * (head + heads * column), second = first + half;
    const float a = x[first], b = x[second];
    y[first] = a * cosine - b * sine;
    y[second] = b * cosine + a * sine;
  }
}
