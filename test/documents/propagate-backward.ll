; A transpose's 2x4 shape reaches the sum before it, and the load before that. The sequences are
; those of LLVM pull request 81507, so they are fixed.
; RUN: matrixopt %s | FileCheck %s --match-full-lines
; RUN: matrixopt -passes=lower-matrix-intrinsics -S < %s | FileCheck %s --match-full-lines

define <8 x double> @fadd_transpose(<8 x double> %a, <8 x double> %b) {
; CHECK-LABEL: define <8 x double> @fadd_transpose(<8 x double> %a, <8 x double> %b) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[A0:%.+]] = shufflevector <8 x double> %a, <8 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[A1:%.+]] = shufflevector <8 x double> %a, <8 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[A2:%.+]] = shufflevector <8 x double> %a, <8 x double> poison, <2 x i32> <i32 4, i32 5>
; CHECK-NEXT:   [[A3:%.+]] = shufflevector <8 x double> %a, <8 x double> poison, <2 x i32> <i32 6, i32 7>
; CHECK-NEXT:   [[B0:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[B1:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[B2:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 4, i32 5>
; CHECK-NEXT:   [[B3:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 6, i32 7>
; CHECK-NEXT:   [[SUM0:%.+]] = fadd <2 x double> [[A0]], [[B0]]
; CHECK-NEXT:   [[SUM1:%.+]] = fadd <2 x double> [[A1]], [[B1]]
; CHECK-NEXT:   [[SUM2:%.+]] = fadd <2 x double> [[A2]], [[B2]]
; CHECK-NEXT:   [[SUM3:%.+]] = fadd <2 x double> [[A3]], [[B3]]
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM0]], i64 0
; CHECK-NEXT:   [[ROW0_0:%.+]] = insertelement <4 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM1]], i64 0
; CHECK-NEXT:   [[ROW0_1:%.+]] = insertelement <4 x double> [[ROW0_0]], double [[LANE]], i64 1
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM2]], i64 0
; CHECK-NEXT:   [[ROW0_2:%.+]] = insertelement <4 x double> [[ROW0_1]], double [[LANE]], i64 2
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM3]], i64 0
; CHECK-NEXT:   [[ROW0_3:%.+]] = insertelement <4 x double> [[ROW0_2]], double [[LANE]], i64 3
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM0]], i64 1
; CHECK-NEXT:   [[ROW1_0:%.+]] = insertelement <4 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM1]], i64 1
; CHECK-NEXT:   [[ROW1_1:%.+]] = insertelement <4 x double> [[ROW1_0]], double [[LANE]], i64 1
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM2]], i64 1
; CHECK-NEXT:   [[ROW1_2:%.+]] = insertelement <4 x double> [[ROW1_1]], double [[LANE]], i64 2
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM3]], i64 1
; CHECK-NEXT:   [[ROW1_3:%.+]] = insertelement <4 x double> [[ROW1_2]], double [[LANE]], i64 3
; CHECK-NEXT:   [[FLAT:%.+]] = shufflevector <4 x double> [[ROW0_3]], <4 x double> [[ROW1_3]], <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
; CHECK-NEXT:   ret <8 x double> [[FLAT]]
entry:
  %sum = fadd <8 x double> %a, %b
  %t = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> %sum, i32 2, i32 4)
  ret <8 x double> %t
}

define <8 x double> @load_fadd_transpose(ptr %A, <8 x double> %b) {
; CHECK-LABEL: define <8 x double> @load_fadd_transpose(ptr %A, <8 x double> %b) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[A0:%.+]] = load <2 x double>, ptr %A, align 8
; CHECK-NEXT:   [[AT1:%.+]] = getelementptr double, ptr %A, i64 2
; CHECK-NEXT:   [[A1:%.+]] = load <2 x double>, ptr [[AT1]], align 8
; CHECK-NEXT:   [[AT2:%.+]] = getelementptr double, ptr %A, i64 4
; CHECK-NEXT:   [[A2:%.+]] = load <2 x double>, ptr [[AT2]], align 8
; CHECK-NEXT:   [[AT3:%.+]] = getelementptr double, ptr %A, i64 6
; CHECK-NEXT:   [[A3:%.+]] = load <2 x double>, ptr [[AT3]], align 8
; CHECK-NEXT:   [[B0:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[B1:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[B2:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 4, i32 5>
; CHECK-NEXT:   [[B3:%.+]] = shufflevector <8 x double> %b, <8 x double> poison, <2 x i32> <i32 6, i32 7>
; CHECK-NEXT:   [[SUM0:%.+]] = fadd <2 x double> [[A0]], [[B0]]
; CHECK-NEXT:   [[SUM1:%.+]] = fadd <2 x double> [[A1]], [[B1]]
; CHECK-NEXT:   [[SUM2:%.+]] = fadd <2 x double> [[A2]], [[B2]]
; CHECK-NEXT:   [[SUM3:%.+]] = fadd <2 x double> [[A3]], [[B3]]
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM0]], i64 0
; CHECK-NEXT:   [[ROW0_0:%.+]] = insertelement <4 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM1]], i64 0
; CHECK-NEXT:   [[ROW0_1:%.+]] = insertelement <4 x double> [[ROW0_0]], double [[LANE]], i64 1
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM2]], i64 0
; CHECK-NEXT:   [[ROW0_2:%.+]] = insertelement <4 x double> [[ROW0_1]], double [[LANE]], i64 2
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM3]], i64 0
; CHECK-NEXT:   [[ROW0_3:%.+]] = insertelement <4 x double> [[ROW0_2]], double [[LANE]], i64 3
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM0]], i64 1
; CHECK-NEXT:   [[ROW1_0:%.+]] = insertelement <4 x double> poison, double [[LANE]], i64 0
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM1]], i64 1
; CHECK-NEXT:   [[ROW1_1:%.+]] = insertelement <4 x double> [[ROW1_0]], double [[LANE]], i64 1
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM2]], i64 1
; CHECK-NEXT:   [[ROW1_2:%.+]] = insertelement <4 x double> [[ROW1_1]], double [[LANE]], i64 2
; CHECK-NEXT:   [[LANE:%.+]] = extractelement <2 x double> [[SUM3]], i64 1
; CHECK-NEXT:   [[ROW1_3:%.+]] = insertelement <4 x double> [[ROW1_2]], double [[LANE]], i64 3
; CHECK-NEXT:   [[FLAT:%.+]] = shufflevector <4 x double> [[ROW0_3]], <4 x double> [[ROW1_3]], <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
; CHECK-NEXT:   ret <8 x double> [[FLAT]]
entry:
  %a = load <8 x double>, ptr %A, align 8
  %sum = fadd <8 x double> %a, %b
  %t = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> %sum, i32 2, i32 4)
  ret <8 x double> %t
}
