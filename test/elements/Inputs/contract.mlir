// C += A·B on the top left 16x16 of wider buffers.
#lhs = affine_map<(m, n, k) -> (m, k)>
#rhs = affine_map<(m, n, k) -> (k, n)>
#sum = affine_map<(m, n, k) -> (m, n)>

func.func @accumulate(%lhs: memref<16x20xf32>, %rhs: memref<16x20xf32>, %sum: memref<16x20xf32>) {
  %origin = arith.constant 0 : index
  %pad = arith.constant 0.0 : f32
  %left = vector.transfer_read %lhs[%origin, %origin], %pad {in_bounds = [true, true]} : memref<16x20xf32>, vector<16x16xf32>
  %right = vector.transfer_read %rhs[%origin, %origin], %pad {in_bounds = [true, true]} : memref<16x20xf32>, vector<16x16xf32>
  %old = vector.transfer_read %sum[%origin, %origin], %pad {in_bounds = [true, true]} : memref<16x20xf32>, vector<16x16xf32>
  %new = vector.contract {indexing_maps = [#lhs, #rhs, #sum], iterator_types = ["parallel", "parallel", "reduction"]}
    %left, %right, %old : vector<16x16xf32>, vector<16x16xf32> into vector<16x16xf32>
  vector.transfer_write %new, %sum[%origin, %origin] {in_bounds = [true, true]} : vector<16x16xf32>, memref<16x20xf32>
  return
}
