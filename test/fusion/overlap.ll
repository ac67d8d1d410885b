; A fused product writes while it still reads. Where the two may overlap, a run-time check sends
; the result to a temporary, to be copied afterwards.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

@left = global [144 x double] zeroinitializer
@result = global [144 x double] zeroinitializer

define void @unknown(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @unknown(
; CHECK-DAG: ptrtoint ptr %A to i64
; CHECK-DAG: ptrtoint ptr %B to i64
; CHECK-DAG: ptrtoint ptr %C to i64
; CHECK: [[OVERLAPS:%.+]] = or i1
; CHECK: select i1 [[OVERLAPS]], ptr [[SPARE:%[^ ,]+]], ptr %C
; CHECK: br i1 [[OVERLAPS]], label %overlap,
; CHECK: call void @llvm.memcpy{{.*}}(ptr %C, ptr [[SPARE]], i64 1152, i1 false)
  %a = load <144 x double>, ptr %A, align 8
  %b = load <144 x double>, ptr %B, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %b, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr %C, align 8
  ret void
}

define void @one_factor_is_noalias(ptr noalias %A, ptr %B, ptr %C) {
; CHECK-LABEL: @one_factor_is_noalias(
; CHECK-NOT: ptrtoint ptr %A
; CHECK: ptrtoint ptr %B
; CHECK-NOT: ptrtoint ptr %A
  %a = load <144 x double>, ptr %A, align 8
  %b = load <144 x double>, ptr %B, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %b, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr %C, align 8
  ret void
}

define void @result_is_noalias(ptr %A, ptr %B, ptr noalias %C) {
; CHECK-LABEL: @result_is_noalias(
; CHECK-NOT: {{ptrtoint|memcpy}}
; CHECK: ret void
  %a = load <144 x double>, ptr %A, align 8
  %b = load <144 x double>, ptr %B, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %b, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr %C, align 8
  ret void
}

define void @distinct_globals() {
; CHECK-LABEL: @distinct_globals(
; CHECK-NOT: {{ptrtoint|memcpy}}
; CHECK: ret void
  %a = load <144 x double>, ptr @left, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %a, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr @result, align 8
  ret void
}

define void @adjacent_in_one_object(ptr %A) {
; CHECK-LABEL: @adjacent_in_one_object(
; CHECK-NOT: {{ptrtoint|memcpy}}
; CHECK: ret void
  %C = getelementptr double, ptr %A, i64 144
  %a = load <144 x double>, ptr %A, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %a, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr %C, align 8
  ret void
}

define void @sure_to_overlap(ptr %A) {
; CHECK-LABEL: @sure_to_overlap(
; CHECK: alloca
; CHECK-NOT: ptrtoint
; CHECK: ret void
  %a = load <144 x double>, ptr %A, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %a, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr %A, align 8
  ret void
}

; An alloca in the loop would grow the stack on every trip.
define void @in_a_loop(ptr %A, ptr %B, ptr %C, i1 %again) {
; CHECK-LABEL: @in_a_loop(
; CHECK: alloca
; CHECK: {{^}}loop:
; CHECK-NOT: alloca
; CHECK: ret void
entry:
  br label %loop
loop:
  %a = load <144 x double>, ptr %A, align 8
  %b = load <144 x double>, ptr %B, align 8
  %c = call <144 x double> @llvm.matrix.multiply.v144f64.v144f64.v144f64(<144 x double> %a, <144 x double> %b, i32 12, i32 12, i32 12)
  store <144 x double> %c, ptr %C, align 8
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
