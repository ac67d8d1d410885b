; Temporaries on the heap, in functions that are particular about their entry and their exits.
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

declare void @may_throw()
declare i32 @__C_specific_handler(...)

; CHECK-LABEL: @escapes_a_local(
; CHECK: %local = alloca i32
; CHECK-NEXT: @llvm.localescape(ptr %local)
; CHECK: @matrixopt.allocate(
define void @escapes_a_local(ptr %A) {
  %local = alloca i32
  call void (...) @llvm.localescape(ptr %local)
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  store <40000 x double> %c, ptr %A, align 8
  ret void
}

; A call in a funclet would need an operand bundle, so a handler keeps its temporaries on the stack.
; CHECK-LABEL: @has_funclets(
; CHECK: alloca [320{{[0-9]+}} x i8]
; CHECK-NOT: @matrixopt.allocate
; CHECK: cleanupret
define void @has_funclets(ptr %A) personality ptr @__C_specific_handler {
  invoke void @may_throw() to label %exit unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  store <40000 x double> %c, ptr %A, align 8
  cleanupret from %pad unwind to caller
exit:
  ret void
}

; A coroutine that is not yet split returns each time that it suspends, with its temporaries still live.
; CHECK-LABEL: @coroutine(
; CHECK: alloca [320000 x i8]
; CHECK: @llvm.coro.suspend(
; CHECK-NOT: @matrixopt.allocate(
; CHECK: ret void
define void @coroutine(ptr %A) presplitcoroutine {
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %suspend [ i8 0, label %resume ]
resume:
  store <40000 x double> %c, ptr %A, align 8
  br label %suspend
suspend:
  ret void
}
