; What is live across a call that returns twice must outlast everything that follows the first return.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

declare i32 @setjmp(ptr) returns_twice
declare void @jump_back()

; CHECK-LABEL: @keeps_its_temporary(
; CHECK-COUNT-2: alloca [3200 x i8]
define void @keeps_its_temporary(ptr %env, ptr %A) {
  %a = load <400 x double>, ptr %A, align 8
  %status = call i32 @setjmp(ptr %env)
  %is_first = icmp eq i32 %status, 0
  br i1 %is_first, label %first, label %second
first:
  %b = insertelement <400 x double> %a, double 1.0, i32 %status
  call void @jump_back()
  store <400 x double> %b, ptr %A, align 8
  ret void
second:
  %t = call <400 x double> @llvm.matrix.transpose(<400 x double> %a, i32 20, i32 20)
  store <400 x double> %t, ptr %A, align 8
  ret void
}

; CHECK-LABEL: @reads_before_the_call(
; CHECK: load <{{[0-9]+}} x double>
; CHECK: call i32 @setjmp(
define void @reads_before_the_call(ptr %env, ptr noalias %A, ptr noalias %B) {
  %a = load <400 x double>, ptr %A, align 8
  %status = call i32 @setjmp(ptr %env)
  %is_first = icmp eq i32 %status, 0
  br i1 %is_first, label %first, label %second
first:
  store volatile double 1.0, ptr %A
  call void @jump_back()
  ret void
second:
  %t = call <400 x double> @llvm.matrix.transpose(<400 x double> %a, i32 20, i32 20)
  store <400 x double> %t, ptr %B, align 8
  ret void
}
