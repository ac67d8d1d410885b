; The result of a callbr is there on every edge out of it.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

; CHECK: callbr
; CHECK: {{^}}direct:
; CHECK-NEXT: shufflevector <400 x i64> %v,
; CHECK: {{^}}indirect:
; CHECK-NEXT: shufflevector <400 x i64> %v,
define void @both_edges(ptr %A) {
  %v = callbr <400 x i64> asm "", "=r,!i"() to label %direct [label %indirect]
direct:
  %t = call <400 x i64> @llvm.matrix.transpose(<400 x i64> %v, i32 20, i32 20)
  store <400 x i64> %t, ptr %A
  ret void
indirect:
  %u = call <400 x i64> @llvm.matrix.transpose(<400 x i64> %v, i32 40, i32 10)
  store <400 x i64> %u, ptr %A
  ret void
}
