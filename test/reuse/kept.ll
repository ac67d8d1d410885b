; Nothing here may be merged, or moved out of its loop.
; RUN: matrixopt -passes=verify %s -o %t
; RUN: matrixopt -passes=matrix-reuse %s | diff %t -

define <4 x double> @other_dimensions(<4 x double> %a, <4 x double> %b) {
  %square = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 2, i32 2)
  %row = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 1, i32 4)
  %sum = fadd <4 x double> %square, %row
  ret <4 x double> %sum
}

define <4 x double> @factors_swapped(<4 x double> %a, <4 x double> %b) {
  %ab = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %a, <4 x double> %b, i32 2, i32 2, i32 2)
  %ba = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %b, <4 x double> %a, i32 2, i32 2, i32 2)
  %difference = fsub <4 x double> %ab, %ba
  ret <4 x double> %difference
}

define <4 x double> @other_stride(ptr %A) {
  %dense = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  %spread = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 3, i1 false, i32 2, i32 2)
  %sum = fadd <4 x double> %dense, %spread
  ret <4 x double> %sum
}

define <4 x double> @written_between(ptr %A, ptr %B) {
  %before = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  store double 0.0, ptr %B
  %after = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  %sum = fadd <4 x double> %before, %after
  ret <4 x double> %sum
}

define <4 x double> @volatile(ptr %A) {
  %first = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 true, i32 2, i32 2)
  %second = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 true, i32 2, i32 2)
  %sum = fadd <4 x double> %first, %second
  ret <4 x double> %sum
}

define <6 x double> @neither_dominates(<6 x double> %a, i1 %which) {
entry:
  br i1 %which, label %then, label %else
then:
  %first = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  ret <6 x double> %first
else:
  %second = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  ret <6 x double> %second
}

define void @loop_may_write_the_operand(ptr %A, ptr %C, i1 %again) {
entry:
  br label %loop
loop:
  %a = load <6 x double>, ptr %A
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  store <6 x double> %t, ptr %C
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The call may never return, and then %A need not be readable.
define void @call_comes_first(ptr noalias %A, ptr noalias %C, i1 %again) {
entry:
  br label %loop
loop:
  call void @may_exit()
  %a = load <6 x double>, ptr %A
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  store <6 x double> %t, ptr %C
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @division_may_trap(<6 x i32> %a, <6 x i32> %b, ptr %C, i1 %again) {
entry:
  br label %loop
loop:
  call void @may_exit()
  %quotient = sdiv <6 x i32> %a, %b
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %quotient, i32 2, i32 3)
  store <6 x i32> %t, ptr %C
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @not_on_every_trip(<6 x double> %a, ptr %C, i1 %seldom, i1 %again) {
entry:
  br label %loop
loop:
  br i1 %seldom, label %then, label %latch
then:
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  store <6 x double> %t, ptr %C
  br label %latch
latch:
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

declare void @may_exit()
