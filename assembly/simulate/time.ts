// Times are never NaN or -0. WASM's `min` and `max` allow for both, which takes branches that are hard to predict.
// The bits of floats that are not negative sort as the floats do.

export function earlier(a: f64, b: f64): f64 {
  return reinterpret<f64>(min(reinterpret<i64>(a), reinterpret<i64>(b)));
}

export function later(a: f64, b: f64): f64 {
  return reinterpret<f64>(max(reinterpret<i64>(a), reinterpret<i64>(b)));
}
