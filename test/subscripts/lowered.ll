; Run-time subscripts become scalar accesses, in functions that call no intrinsic too.
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

define float @read_in_place(ptr %A, i64 %i) {
; CHECK-LABEL: @read_in_place(
; CHECK-NOT: {{alloca|x float>}}
; CHECK: [[AT:%.+]] = getelementptr {{.*}}float, ptr %A,
; CHECK-NEXT: [[ELEMENT:%.+]] = load float, ptr [[AT]], align 4
; CHECK-NEXT: ret float [[ELEMENT]]
  %a = load <400 x float>, ptr %A, align 4
  %element = extractelement <400 x float> %a, i64 %i
  ret float %element
}

define float @read_after_a_call(ptr %A, i64 %i) {
; CHECK-LABEL: @read_after_a_call(
; CHECK: [[COPY:%.+]] = alloca
; CHECK: call void @opaque()
; CHECK-NOT: ptr %A
; CHECK: [[AT:%.+]] = getelementptr {{.*}}float, ptr [[COPY]],
; CHECK-NEXT: load float, ptr [[AT]]
  %a = load <400 x float>, ptr %A, align 4
  call void @opaque()
  %element = extractelement <400 x float> %a, i64 %i
  ret float %element
}

; One temporary is updated in place: the loop copies nothing.
define void @filled_in_a_loop(ptr %C, float %x) {
; CHECK-LABEL: @filled_in_a_loop(
; CHECK: [[MATRIX:%.+]] = alloca
; CHECK-NOT: alloca
; CHECK: {{^}}loop:
; CHECK-NOT: {{x float>|memcpy}}
; CHECK: [[AT:%.+]] = getelementptr {{.*}}float, ptr [[MATRIX]],
; CHECK-NEXT: store float %x, ptr [[AT]]
; CHECK-NOT: {{x float>|memcpy}}
; CHECK: br i1 %done
entry:
  br label %loop
loop:
  %old = phi <400 x float> [ zeroinitializer, %entry ], [ %new, %loop ]
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %new = insertelement <400 x float> %old, float %x, i64 %i
  %next = add i64 %i, 21
  %done = icmp ugt i64 %next, 399
  br i1 %done, label %exit, label %loop
exit:
  store <400 x float> %new, ptr %C, align 4
  ret void
}

define float @old_value_is_still_needed(ptr %A, float %x, i64 %i, i64 %j) {
; CHECK-LABEL: @old_value_is_still_needed(
; CHECK: [[COPY:%.+]] = alloca
; CHECK: store float %x
; CHECK: getelementptr {{.*}}float, ptr %A,
; CHECK-NEXT: load float
; CHECK: getelementptr {{.*}}float, ptr [[COPY]],
; CHECK-NEXT: load float
  %old = load <400 x float>, ptr %A, align 4
  %new = insertelement <400 x float> %old, float %x, i64 %i
  %before = extractelement <400 x float> %old, i64 %j
  %after = extractelement <400 x float> %new, i64 %j
  %change = fsub float %after, %before
  ret float %change
}

define float @one_register_is_left_alone(<4 x float> %a, i64 %i) {
; CHECK-LABEL: @one_register_is_left_alone(
; CHECK-NEXT: %element = extractelement <4 x float> %a, i64 %i
; CHECK-NEXT: ret float %element
  %element = extractelement <4 x float> %a, i64 %i
  ret float %element
}

declare void @opaque()
