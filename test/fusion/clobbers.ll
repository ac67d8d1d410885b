; A fused load is read later than it was written, so never past something that may change its memory.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

define void @store(ptr %A, ptr %other, ptr noalias %C) {
; CHECK-LABEL: @store({{.*}}) {
; CHECK: ptr %A,
; CHECK: store i8 0, ptr %other
; CHECK-NOT: ptr %A,
  %a = load <36 x double>, ptr %A, align 8
  store i8 0, ptr %other
  %c = call <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double> %a, <36 x double> %a, i32 6, i32 6, i32 6)
  store <36 x double> %c, ptr %C, align 8
  ret void
}

define void @call(ptr %A, ptr noalias %C) {
; CHECK-LABEL: @call({{.*}}) {
; CHECK: ptr %A,
; CHECK: call void @opaque()
; CHECK-NOT: ptr %A,
  %a = load <36 x double>, ptr %A, align 8
  %c = call <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double> %a, <36 x double> %a, i32 6, i32 6, i32 6)
  call void @opaque()
  store <36 x double> %c, ptr %C, align 8
  ret void
}

define void @end_of_life(ptr noalias %C) {
; CHECK-LABEL: @end_of_life({{.*}}) {
; CHECK: call void @fill(ptr %A)
; CHECK: ptr %A,
; CHECK: call void @llvm.lifetime.end.p0(ptr %A)
; CHECK-NOT: ptr %A,
  %A = alloca [36 x double]
  call void @llvm.lifetime.start.p0(ptr %A)
  call void @fill(ptr %A)
  %a = load <36 x double>, ptr %A, align 8
  call void @llvm.lifetime.end.p0(ptr %A)
  %c = call <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double> %a, <36 x double> %a, i32 6, i32 6, i32 6)
  store <36 x double> %c, ptr %C, align 8
  ret void
}

define void @harmless_call(ptr %A, ptr noalias %C) {
; CHECK-LABEL: @harmless_call({{.*}}) {
; CHECK-NOT: ptr %A,
; CHECK: call void @only_reads()
; CHECK: ptr %A,
  %a = load <36 x double>, ptr %A, align 8
  call void @only_reads()
  %c = call <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double> %a, <36 x double> %a, i32 6, i32 6, i32 6)
  store <36 x double> %c, ptr %C, align 8
  ret void
}

; The destination is known only after the product.
define void @late_address(ptr %A, ptr %slot) {
; CHECK-LABEL: @late_address({{.*}}) {
; CHECK: %C = load ptr, ptr %slot
; CHECK: ptrtoint ptr %C
  %a = load <144 x double>, ptr %A, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %a, i32 12, i32 12, i32 12)
  %C = load ptr, ptr %slot
  store <144 x double> %c, ptr %C, align 8
  ret void
}

declare void @opaque()
declare void @fill(ptr)
declare void @only_reads() memory(read)
