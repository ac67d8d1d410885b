; Temporaries on the heap, in functions that are particular about their entry and their exits.
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

declare void @may_throw()
declare i32 @__C_specific_handler(...)
declare i32 @__gxx_personality_v0(...)

; CHECK-LABEL: @escapes_a_local(
; CHECK: %local = alloca i32
; CHECK-NEXT: @llvm.localescape(ptr %local)
; CHECK-NEXT: @malloc(
define void @escapes_a_local(ptr %A) {
  %local = alloca i32
  call void (...) @llvm.localescape(ptr %local)
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  store <40000 x double> %c, ptr %A, align 8
  ret void
}

; CHECK-LABEL: @has_funclets(
; CHECK-NOT: landingpad
; CHECK: @free(
; CHECK-NOT: landingpad
; CHECK: {{^}}}
define void @has_funclets(ptr %A) personality ptr @__C_specific_handler {
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  call void @may_throw()
  store <40000 x double> %c, ptr %A, align 8
  invoke void @may_throw() to label %exit unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
exit:
  ret void
}

; All landing pads of a function have one type.
; CHECK-LABEL: @has_its_own_pad_type(
; CHECK-COUNT-2: landingpad { ptr, i64 }
define void @has_its_own_pad_type(ptr %A) personality ptr @__gxx_personality_v0 {
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  call void @may_throw()
  store <40000 x double> %c, ptr %A, align 8
  invoke void @may_throw() to label %exit unwind label %cleanup
cleanup:
  %pad = landingpad { ptr, i64 } cleanup
  resume { ptr, i64 } %pad
exit:
  ret void
}

; A coroutine that is not yet split returns each time that it suspends, with its temporaries still live.
; CHECK-LABEL: @coroutine(
; CHECK-NOT: @free(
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
