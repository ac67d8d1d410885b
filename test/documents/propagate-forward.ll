; A transpose's shape reaches its store, which writes the columns without joining them first
; (LLVM review D70897). The input has that review's typed pointers and unmangled intrinsic.
; RUN: matrixopt %s | FileCheck %s --match-full-lines

define void @transpose_store(<4 x double> %a, <4 x double>* %out) {
; CHECK-LABEL: define void @transpose_store(<4 x double> %a, ptr %out) {
; CHECK-NEXT:   [[A0:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[A1:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A0]], i64 0
; CHECK-NEXT:   [[HALF:%.+]] = insertelement <2 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A1]], i64 0
; CHECK-NEXT:   [[ROW0:%.+]] = insertelement <2 x double> [[HALF]], double [[LANE]], i64 1
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A0]], i64 1
; CHECK-NEXT:   [[HALF:%.+]] = insertelement <2 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A1]], i64 1
; CHECK-NEXT:   [[ROW1:%.+]] = insertelement <2 x double> [[HALF]], double [[LANE]], i64 1
; CHECK-NEXT:   store <2 x double> [[ROW0]], ptr %out, align 32
; CHECK-NEXT:   [[SECOND:%.+]] = getelementptr double, ptr %out, i64 2
; CHECK-NEXT:   store <2 x double> [[ROW1]], ptr [[SECOND]], align 16
; CHECK-NEXT:   ret void
  %t = call <4 x double> @llvm.matrix.transpose(<4 x double> %a, i32 2, i32 2)
  store <4 x double> %t, <4 x double>* %out
  ret void
}

; Only the user that has no shape gets the flat vector.
define void @mixed_users(<4 x double> %a, <4 x double>* %out) {
; CHECK-LABEL: define void @mixed_users(<4 x double> %a, ptr %out) {
; CHECK-NEXT:   [[A0:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[A1:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A0]], i64 0
; CHECK-NEXT:   [[HALF:%.+]] = insertelement <2 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A1]], i64 0
; CHECK-NEXT:   [[ROW0:%.+]] = insertelement <2 x double> [[HALF]], double [[LANE]], i64 1
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A0]], i64 1
; CHECK-NEXT:   [[HALF:%.+]] = insertelement <2 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[A1]], i64 1
; CHECK-NEXT:   [[ROW1:%.+]] = insertelement <2 x double> [[HALF]], double [[LANE]], i64 1
; CHECK-NEXT:   [[FLAT:%.+]] = shufflevector <2 x double> [[ROW0]], <2 x double> [[ROW1]], <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT:   store <2 x double> [[ROW0]], ptr %out, align 32
; CHECK-NEXT:   [[SECOND:%.+]] = getelementptr double, ptr %out, i64 2
; CHECK-NEXT:   store <2 x double> [[ROW1]], ptr [[SECOND]], align 16
; CHECK-NEXT:   call void @use(<4 x double> [[FLAT]])
; CHECK-NEXT:   ret void
  %t = call <4 x double> @llvm.matrix.transpose(<4 x double> %a, i32 2, i32 2)
  store <4 x double> %t, <4 x double>* %out
  call void @use(<4 x double> %t)
  ret void
}

declare void @use(<4 x double>)
declare <4 x double> @llvm.matrix.transpose(<4 x double>, i32, i32)
