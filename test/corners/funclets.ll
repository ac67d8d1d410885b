; A block with a catchswitch holds nothing else but phis, and its edges cannot be split.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -passes=lower-matrix-intrinsics %s | FileCheck %s
target triple = "x86_64-pc-windows-msvc"

declare i32 @__CxxFrameHandler3(...)
declare void @may_throw()
declare void @use(...)

; CHECK-LABEL: @small(
; CHECK:      {{^}}dispatch:
; CHECK-NEXT:   %m = phi <9 x double>
; CHECK-NEXT:   catchswitch
; CHECK:      {{^}}cleanup:
; CHECK-NEXT:   %n = phi <9 x double>
; CHECK-NEXT:   cleanuppad
define void @small(ptr %A) personality ptr @__CxxFrameHandler3 {
entry:
  %a = load <9 x double>, ptr %A, align 8
  invoke void @may_throw() to label %next unwind label %dispatch
next:
  %b = call <9 x double> @llvm.matrix.multiply(<9 x double> %a, <9 x double> %a, i32 3, i32 3, i32 3)
  invoke void @may_throw() to label %last unwind label %dispatch
last:
  invoke void @may_throw() to label %exit unwind label %cleanup
dispatch:
  %m = phi <9 x double> [ %a, %entry ], [ %b, %next ]
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  %c = call <9 x double> @llvm.matrix.multiply(<9 x double> %m, <9 x double> %m, i32 3, i32 3, i32 3)
  call void (...) @use(<9 x double> %m) [ "funclet"(token %pad) ]
  store <9 x double> %c, ptr %A, align 8
  catchret from %pad to label %exit
cleanup:
  %n = phi <9 x double> [ %m, %dispatch ], [ %b, %last ]
  %clean = cleanuppad within none []
  %d = call <9 x double> @llvm.matrix.multiply(<9 x double> %n, <9 x double> %a, i32 3, i32 3, i32 3)
  store <9 x double> %d, ptr %A, align 8
  cleanupret from %clean unwind to caller
exit:
  ret void
}

; CHECK-LABEL: @large(
; CHECK:      {{^}}dispatch:
; CHECK-NEXT:   %m = phi <289 x double>
; CHECK-NEXT:   catchswitch
; CHECK:      {{^}}cleanup:
; CHECK-NEXT:   %n = phi <289 x double>
; CHECK-NEXT:   cleanuppad
define void @large(ptr %A) personality ptr @__CxxFrameHandler3 {
entry:
  %a = load <289 x double>, ptr %A, align 8
  invoke void @may_throw() to label %next unwind label %dispatch
next:
  %b = call <289 x double> @llvm.matrix.multiply(<289 x double> %a, <289 x double> %a, i32 17, i32 17, i32 17)
  invoke void @may_throw() to label %last unwind label %dispatch
last:
  invoke void @may_throw() to label %exit unwind label %cleanup
dispatch:
  %m = phi <289 x double> [ %a, %entry ], [ %b, %next ]
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  %c = call <289 x double> @llvm.matrix.multiply(<289 x double> %m, <289 x double> %m, i32 17, i32 17, i32 17)
  call void (...) @use(<289 x double> %m) [ "funclet"(token %pad) ]
  store <289 x double> %c, ptr %A, align 8
  catchret from %pad to label %exit
cleanup:
  %n = phi <289 x double> [ %m, %dispatch ], [ %b, %last ]
  %clean = cleanuppad within none []
  %d = call <289 x double> @llvm.matrix.multiply(<289 x double> %n, <289 x double> %a, i32 17, i32 17, i32 17)
  store <289 x double> %d, ptr %A, align 8
  cleanupret from %clean unwind to caller
exit:
  ret void
}
