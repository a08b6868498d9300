// RUN: lapidary-opt %s | FileCheck %s

// Equal sizes have one form, however they were written.
// CHECK: @polynomials(!nn.tensor<[s0 * s1 * 2, s0 + 1, 0], f32>)
func.func private @polynomials(!nn.tensor<[s1 * s0 + s0 * s1, 2 + s0 - 1, s0 - s0], f32>)

// CHECK: @divisions(!nn.tensor<[s0 * 3 + 1, s1, div(s0, 6), div(s0, 2), -2], f32>)
func.func private @divisions(!nn.tensor<[
  div(s0 * 12 + 5, 4), div(s0 * s1, s0), div(div(s0, 2), 3), div(s0 * 4 + 3, 8), div(-3, 2)], f32>)

// A size is never negative. A value that was read from data may be.
// CHECK: @bounds(!nn.tensor<[s0, max(v1, 0), s0, min(s0, 8), 0], f32>)
func.func private @bounds(!nn.tensor<[
  max(s0, 0), max(v1, 0), min(s0, s0 + s1), min(min(s0, 8), s0), div(s0 - div(s0, 8) * 8, 8)], f32>)

// CHECK: @broadcasts(!nn.tensor<[s0, 5, s0 + 2, broadcast(s0, s1)], f32>)
func.func private @broadcasts(!nn.tensor<[
  broadcast(1, s0), broadcast(s0, 5), broadcast(s1, s0 + 2), broadcast(broadcast(s1, s0), s1)], f32>)
