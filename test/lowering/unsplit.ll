; Plain accesses that are atomic, or whose lanes are packed bits, stay whole.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

define void @atomic(ptr %A) {
; CHECK-LABEL: @atomic(
; CHECK-NEXT: load atomic <4 x i16>, ptr %A acquire, align 8
; CHECK-NOT: load
; CHECK: store atomic <4 x i16> %{{.+}}, ptr %A release, align 8
; CHECK-NEXT: ret void
  %a = load atomic <4 x i16>, ptr %A acquire, align 8
  %t = call <4 x i16> @llvm.matrix.transpose.v4i16(<4 x i16> %a, i32 2, i32 2)
  store atomic <4 x i16> %t, ptr %A release, align 8
  ret void
}

define void @booleans(ptr %A) {
; CHECK-LABEL: @booleans(
; CHECK-NEXT: load <6 x i1>, ptr %A
; CHECK: store <6 x i1> %{{.+}}, ptr %A
; CHECK-NEXT: ret void
  %a = load <6 x i1>, ptr %A
  %t = call <6 x i1> @llvm.matrix.transpose.v6i1(<6 x i1> %a, i32 2, i32 3)
  store <6 x i1> %t, ptr %A
  ret void
}

define void @seven_bits(ptr %A) {
; CHECK-LABEL: @seven_bits(
; CHECK-NEXT: load <6 x i7>, ptr %A
; CHECK: store <6 x i7> %{{.+}}, ptr %A
; CHECK-NEXT: ret void
  %a = load <6 x i7>, ptr %A
  %t = call <6 x i7> @llvm.matrix.transpose.v6i7(<6 x i7> %a, i32 2, i32 3)
  store <6 x i7> %t, ptr %A
  ret void
}

define void @long_doubles(ptr %A) {
; CHECK-LABEL: @long_doubles(
; CHECK-NEXT: load <6 x x86_fp80>, ptr %A
; CHECK: store <6 x x86_fp80> %{{.+}}, ptr %A
; CHECK-NEXT: ret void
  %a = load <6 x x86_fp80>, ptr %A
  %t = call <6 x x86_fp80> @llvm.matrix.transpose.v6f80(<6 x x86_fp80> %a, i32 2, i32 3)
  store <6 x x86_fp80> %t, ptr %A
  ret void
}
