; Shared work with no debug info, and a cycle of phis: opt crashes when it describes either.
; RUN: matrixopt -pass-remarks=matrix -disable-output %s 2>&1 | FileCheck %s --check-prefixes=CHECK,COLUMNS
; RUN: matrixopt -mtriple=aarch64 -pass-remarks=matrix -disable-output %s 2>&1 | FileCheck %s

; The product is named, not spelt out twice, and its cost stands apart.
; COLUMNS:    remark: <unknown>:0:0: Lowered with 4 stores, 0 loads, 4 compute ops, 0 exposed transposes,
; CHECK:      additionally 0 stores, 0 loads, {{[1-9][0-9]*}} compute ops are shared with other expressions
; CHECK-NEXT:   %S = %p + %a{{$}}
; CHECK:      additionally 0 stores, 0 loads, {{[1-9][0-9]*}} compute ops are shared with other expressions
; CHECK-NEXT:   %D = %p - %b{{$}}
define void @shared(<4 x float> %a, <4 x float> %b, ptr %S, ptr %D) {
  %p = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %b, i32 2, i32 2, i32 2)
  %s = fadd <4 x float> %p, %a
  store <4 x float> %s, ptr %S
  %d = fsub <4 x float> %p, %b
  store <4 x float> %d, ptr %D
  ret void
}

; CHECK:      remark: <unknown>:0:0: Lowered with
; CHECK-NEXT:   %Out = %power·%b{{$}}
; CHECK-NEXT:   %Out: 2x2 float, %power: 2x2 float, %b: 2x2 float
define void @cycle(ptr %A, <4 x float> %b, ptr %Out, i32 %n) {
entry:
  %a = load <4 x float>, ptr %A
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %power = phi <4 x float> [ %a, %entry ], [ %next, %loop ]
  %next = call <4 x float> @llvm.matrix.multiply(<4 x float> %power, <4 x float> %b, i32 2, i32 2, i32 2)
  %i.next = add i32 %i, 1
  %again = icmp slt i32 %i.next, %n
  br i1 %again, label %loop, label %exit

exit:
  store <4 x float> %next, ptr %Out
  ret void
}

; What a loop carries round has a remark of its own, or the hottest product would go unmentioned.
; CHECK:      %sum.next = %sum + {{%x·%x|%square}}{{$}}
; CHECK:      %Out = %last{{$}}
define void @carried(<4 x float> %x, ptr %Out, i32 %n) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi <4 x float> [ zeroinitializer, %entry ], [ %sum.next, %loop ]
  %square = call <4 x float> @llvm.matrix.multiply(<4 x float> %x, <4 x float> %x, i32 2, i32 2, i32 2)
  %sum.next = fadd <4 x float> %sum, %square
  %i.next = add i32 %i, 1
  %again = icmp slt i32 %i.next, %n
  br i1 %again, label %loop, label %exit

exit:
  %last = phi <4 x float> [ %sum.next, %loop ]
  store <4 x float> %last, ptr %Out
  ret void
}
