; Temporaries too large for the stack come from one heap block, which every way out frees.
; RUN: matrixopt %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

define void @small_stays_on_the_stack(ptr %A) {
; CHECK-LABEL: @small_stays_on_the_stack(
; CHECK: alloca
; CHECK-NOT: {{@malloc|@free}}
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
; CHECK: [[BLOCK:%.+]] = call ptr @malloc(
; CHECK-NEXT: icmp eq ptr [[BLOCK]], null
; CHECK: call void @llvm.trap()
; CHECK: call void @free(ptr [[BLOCK]])
; CHECK-NEXT: ret i32 1
; CHECK: call void @free(ptr [[BLOCK]])
; CHECK-NEXT: ret i32 2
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

define void @call_may_throw(ptr %A) {
; CHECK-LABEL: @call_may_throw(
; CHECK-SAME: personality ptr @__gcc_personality_v0
; CHECK: [[BLOCK:%.+]] = call ptr @malloc(
; CHECK: call void @never_throws()
; CHECK-NEXT: invoke void @may_throw()
; CHECK-NEXT: unwind label %unwind
; CHECK: {{^}}unwind:
; CHECK-NEXT: [[EXCEPTION:%.+]] = landingpad
; CHECK-NEXT: cleanup
; CHECK-NEXT: call void @free(ptr [[BLOCK]])
; CHECK-NEXT: resume { ptr, i32 } [[EXCEPTION]]
  %a = load <1048576 x double>, ptr %A, align 8
  call void @never_throws()
  call void @may_throw()
  %t = call <1048576 x double> @llvm.matrix.transpose.v1048576f64(<1048576 x double> %a, i32 1024, i32 1024)
  store <1048576 x double> %t, ptr %A, align 8
  ret void
}

; An exception that the handler does not catch must stop there too.
define void @has_a_handler(ptr %A) personality ptr @__gxx_personality_v0 {
; CHECK-LABEL: @has_a_handler(
; CHECK-SAME: personality ptr @__gxx_personality_v0
; CHECK: [[BLOCK:%.+]] = call ptr @malloc(
; CHECK: %exception = landingpad
; CHECK-NEXT: cleanup
; CHECK-NEXT: catch ptr @error_type
; CHECK-NEXT: call void @free(ptr [[BLOCK]])
; CHECK-NEXT: resume
entry:
  %a = load <1048576 x double>, ptr %A, align 8
  %t = call <1048576 x double> @llvm.matrix.transpose.v1048576f64(<1048576 x double> %a, i32 1024, i32 1024)
  store <1048576 x double> %t, ptr %A, align 8
  invoke void @may_throw() to label %exit unwind label %handler
handler:
  %exception = landingpad { ptr, i32 } catch ptr @error_type
  resume { ptr, i32 } %exception
exit:
  ret void
}

define void @must_tail_call(ptr %A) nounwind {
; CHECK-LABEL: @must_tail_call(
; CHECK: call void @free(
; CHECK-NEXT: musttail call void @next(ptr %A)
; CHECK-NEXT: ret void
  %a = load <1048576 x double>, ptr %A, align 8
  %t = call <1048576 x double> @llvm.matrix.transpose.v1048576f64(<1048576 x double> %a, i32 1024, i32 1024)
  store <1048576 x double> %t, ptr %A, align 8
  musttail call void @next(ptr %A)
  ret void
}

; CHECK: attributes [[ATTRIBUTES]] = { nounwind }

@error_type = external constant ptr

declare void @may_throw()
declare void @never_throws() nounwind
declare void @next(ptr)
declare i32 @__gxx_personality_v0(...)
