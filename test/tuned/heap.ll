; Temporaries too large for the stack come from one heap block, which is never held across a call that may
; not return.
; RUN: matrixopt %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

define void @small_stays_on_the_stack(ptr %A) {
; CHECK-LABEL: @small_stays_on_the_stack(
; CHECK: alloca
; CHECK-NOT: {{allocate|@free}}
; CHECK: ret void
  %a = load <1024 x double>, ptr %A, align 8
  %t = call <1024 x double> @llvm.matrix.transpose.v1024f64(<1024 x double> %a, i32 16, i32 64)
  store <1024 x double> %t, ptr %A, align 8
  ret void
}

; The function may no longer claim to touch only its arguments.
define i32 @two_returns(ptr %A, i1 %early) nounwind memory(argmem: readwrite) {
; CHECK-LABEL: @two_returns(
; CHECK-SAME: [[ATTRIBUTES:#[0-9]+]] {
; CHECK-NOT: alloca [
; CHECK: call ptr @matrixopt.allocate(
; CHECK: {{^}}first:
; CHECK: call void @free(
; CHECK: ret i32 1
; CHECK: call void @free(
; CHECK: ret i32 2
entry:
  %a = load <1048576 x double>, ptr %A, align 8
  %t = call <1048576 x double> @llvm.matrix.transpose.v1048576f64(<1048576 x double> %a, i32 1024, i32 1024)
  store <1048576 x double> %t, ptr %A, align 8
  br i1 %early, label %first, label %second
first:
  ret i32 1
second:
  ret i32 2
}

define void @freed_before_a_call_that_may_throw(ptr %A) {
; CHECK-LABEL: @freed_before_a_call_that_may_throw(
; CHECK: call ptr @matrixopt.allocate(
; CHECK-NOT: @free
; CHECK: call void @always_returns()
; CHECK: call void @free(
; CHECK: call void @may_throw()
; CHECK-NEXT: ret void
  %a = load <1048576 x double>, ptr %A, align 8
  call void @always_returns()
  %t = call <1048576 x double> @llvm.matrix.transpose.v1048576f64(<1048576 x double> %a, i32 1024, i32 1024)
  store <1048576 x double> %t, ptr %A, align 8
  call void @may_throw()
  ret void
}

define void @held_across_a_call(ptr %A) {
; CHECK-LABEL: @held_across_a_call(
; CHECK: alloca [320000 x i8]
; CHECK-NOT: @matrixopt.allocate
; CHECK: ret void
  %a = load <40000 x double>, ptr %A, align 8
  call void @may_throw()
  %t = call <40000 x double> @llvm.matrix.transpose.v40000f64(<40000 x double> %a, i32 200, i32 200)
  store <40000 x double> %t, ptr %A, align 8
  ret void
}

define void @scratch_only_on_overlap(ptr %A, ptr %B) {
; CHECK-LABEL: @scratch_only_on_overlap(
; CHECK-NOT: alloca
; CHECK: {{^}}borrow:
; CHECK-NEXT: call ptr @llvm.stacksave
; CHECK-NEXT: alloca
; CHECK: {{^}}overlap:
; CHECK: call void @llvm.stackrestore
  %a = load <4096 x double>, ptr %A, align 8
  %t = call <4096 x double> @llvm.matrix.transpose.v4096f64(<4096 x double> %a, i32 64, i32 64)
  store <4096 x double> %t, ptr %B, align 8
  ret void
}

define void @must_tail_call(ptr %A) nounwind {
; CHECK-LABEL: @must_tail_call(
; CHECK: call void @free(
; CHECK: musttail call void @next(ptr %A)
; CHECK-NEXT: ret void
  %a = load <1048576 x double>, ptr %A, align 8
  %t = call <1048576 x double> @llvm.matrix.transpose.v1048576f64(<1048576 x double> %a, i32 1024, i32 1024)
  store <1048576 x double> %t, ptr %A, align 8
  musttail call void @next(ptr %A)
  ret void
}

; CHECK-LABEL: define internal ptr @matrixopt.allocate(
; CHECK: call ptr @malloc(
; CHECK: call void @llvm.trap()
; CHECK: attributes [[ATTRIBUTES]] = { nounwind }

declare void @may_throw()
declare void @always_returns() nounwind willreturn
declare void @next(ptr) nounwind willreturn
