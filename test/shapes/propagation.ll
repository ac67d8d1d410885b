; RUN: matrixopt -passes='print<matrix-shapes>' -disable-output %s 2>&1 | FileCheck %s

define void @intrinsics(ptr %A, <12 x double> %b, ptr %C) {
; CHECK-LABEL: Shapes in @intrinsics:
; CHECK-NEXT: 3x2: %a =
; CHECK-NEXT: 2x3: %t =
; CHECK-NEXT: 2x4: %c =
; CHECK-NEXT: 2x4: call void @llvm.matrix.column.major.store
  %a = call <6 x double> @llvm.matrix.column.major.load.v6f64.i64(ptr %A, i64 5, i1 false, i32 3, i32 2)
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %c = call <8 x double> @llvm.matrix.multiply.v8f64.v6f64.v12f64(<6 x double> %t, <12 x double> %b, i32 2, i32 3, i32 4)
  call void @llvm.matrix.column.major.store.v8f64.i64(<8 x double> %c, ptr %C, i64 2, i1 false, i32 2, i32 4)
  ret void
}

define void @forward(<6 x double> %a, <6 x double> %b, ptr %C) {
; CHECK-LABEL: Shapes in @forward:
; CHECK-NEXT: 3x2: %t =
; CHECK-NEXT: 3x2: %quotient =
; CHECK-NEXT: 3x2: %negated =
; CHECK-NEXT: 3x2: %size =
; CHECK-NEXT: 3x2: store
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %quotient = fdiv <6 x double> %b, %t
  %negated = fneg <6 x double> %quotient
  %size = call <6 x double> @llvm.fabs.v6f64(<6 x double> %negated)
  store <6 x double> %size, ptr %C
  ret void
}

define <8 x i32> @backward(ptr %A, ptr %B, <6 x i32> %x) {
; CHECK-LABEL: Shapes in @backward:
; CHECK-NEXT: 2x3: %a =
; CHECK-NEXT: 3x4: %b =
; CHECK-NEXT: 2x3: %masked =
; CHECK-NEXT: 2x4: %c =
  %a = load <6 x i32>, ptr %A
  %b = load <12 x i32>, ptr %B
  %masked = and <6 x i32> %a, %x
  %c = call <8 x i32> @llvm.matrix.multiply.v8i32.v6i32.v12i32(<6 x i32> %masked, <12 x i32> %b, i32 2, i32 3, i32 4)
  ret <8 x i32> %c
}

; Back to %a, forward to %first, back to %b, forward to %second and its store.
define <6 x double> @fixed_point(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: Shapes in @fixed_point:
; CHECK-NEXT: 2x3: %a =
; CHECK-NEXT: 2x3: %b =
; CHECK-NEXT: 2x3: %first =
; CHECK-NEXT: 2x3: %second =
; CHECK-NEXT: 2x3: store
; CHECK-NEXT: 3x2: %t =
  %a = load <6 x double>, ptr %A
  %b = load <6 x double>, ptr %B
  %first = fadd <6 x double> %a, %b
  %second = fneg <6 x double> %b
  store <6 x double> %second, ptr %C
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  ret <6 x double> %t
}

define <3 x i64> @casts(ptr %A) {
; CHECK-LABEL: Shapes in @casts:
; CHECK-NEXT: 2x3: %a =
; CHECK-NEXT: 2x3: %wide =
; CHECK-NEXT: 2x3: %real =
; CHECK-NEXT: 3x2: %t =
; CHECK-NEXT: 3x2: %narrow =
; CHECK-NEXT: 3x2: %bits =
; CHECK-NOT: %fewer_lanes
  %a = load <6 x i8>, ptr %A
  %wide = sext <6 x i8> %a to <6 x i32>
  %real = sitofp <6 x i32> %wide to <6 x double>
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %real, i32 2, i32 3)
  %narrow = fptrunc <6 x double> %t to <6 x float>
  %bits = bitcast <6 x float> %narrow to <6 x i32>
  %fewer_lanes = bitcast <6 x i32> %bits to <3 x i64>
  ret <3 x i64> %fewer_lanes
}

define <6 x double> @select_but_not_its_condition(<6 x double> %a, ptr %B, <6 x i1> %p, <6 x i1> %q) {
; CHECK-LABEL: Shapes in @select_but_not_its_condition:
; CHECK-NEXT: 3x2: %t =
; CHECK-NEXT: 3x2: %b =
; CHECK-NEXT: 3x2: %chosen =
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %b = load <6 x double>, ptr %B
  %both = and <6 x i1> %p, %q
  %chosen = select <6 x i1> %both, <6 x double> %b, <6 x double> %t
  ret <6 x double> %chosen
}

define void @phi(ptr %A, <9 x double> %b, i1 %again) {
; CHECK-LABEL: Shapes in @phi:
; CHECK-NEXT: 2x3: %start =
; CHECK-NEXT: 2x3: %carried =
; CHECK-NEXT: 2x3: %next =
; CHECK-NEXT: 2x3: store
entry:
  %start = load <6 x double>, ptr %A
  br label %loop
loop:
  %carried = phi <6 x double> [ %start, %entry ], [ %next, %loop ]
  %next = call <6 x double> @llvm.matrix.multiply.v6f64.v6f64.v9f64(<6 x double> %carried, <9 x double> %b, i32 2, i32 3, i32 3)
  br i1 %again, label %loop, label %exit
exit:
  store <6 x double> %carried, ptr %A
  ret void
}

; Of two intrinsics that disagree, the later shapes their sum, and the earlier their common operand.
define <6 x double> @conflict(ptr %A) {
; CHECK-LABEL: Shapes in @conflict:
; CHECK-NEXT: 2x3: %a =
; CHECK-NEXT: 3x2: %earlier =
; CHECK-NEXT: 6x1: %later =
; CHECK-NEXT: 6x1: %sum =
  %a = load <6 x double>, ptr %A
  %earlier = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %later = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
  %sum = fadd <6 x double> %earlier, %later
  ret <6 x double> %sum
}

define void @barriers(ptr %A, ptr %C) {
; CHECK-LABEL: Shapes in @barriers:
; CHECK-NEXT: 2x2: %t =
; CHECK-NOT: {{[0-9]x[0-9]}}:
  %a = load atomic <4 x float>, ptr %A unordered, align 16
  %t = call <4 x float> @llvm.matrix.transpose.v4f32(<4 x float> %a, i32 2, i32 2)
  %reversed = shufflevector <4 x float> %t, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  store <4 x float> %reversed, ptr %C
  %called = call <4 x float> @opaque(<4 x float> %t)
  store <4 x float> %called, ptr %C
  store atomic <4 x float> %t, ptr %C unordered, align 16
  ret void
}

define <4 x float> @no_matrix(<4 x float> %a) {
; CHECK-NOT: @no_matrix
  %sum = fadd <4 x float> %a, %a
  ret <4 x float> %sum
}

declare <4 x float> @opaque(<4 x float>)
