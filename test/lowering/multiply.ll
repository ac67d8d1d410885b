; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; Each column of the result sums columns of A, scaled by elements of B, from the first product on.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=lower-matrix-intrinsics %s | FileCheck %s --match-full-lines

define <4 x double> @doubles(<4 x double> %a, <4 x double> %b) {
; CHECK-LABEL: define <4 x double> @doubles(<4 x double> %a, <4 x double> %b) {
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[SPLIT2:%.+]] = shufflevector <4 x double> %b, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT3:%.+]] = shufflevector <4 x double> %b, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[BLOCK:%.+]] = shufflevector <2 x double> [[SPLIT]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP1:%.+]] = extractelement <2 x double> [[SPLIT2]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLATINSERT:%.+]] = insertelement <2 x double> poison, double [[TMP1]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP2:%.+]] = fmul <2 x double> [[BLOCK]], [[SPLAT_SPLAT]]
; CHECK-NEXT:   [[BLOCK4:%.+]] = shufflevector <2 x double> [[SPLIT1]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP3:%.+]] = extractelement <2 x double> [[SPLIT2]], i64 1
; CHECK-NEXT:   [[SPLAT_SPLATINSERT5:%.+]] = insertelement <2 x double> poison, double [[TMP3]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT6:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT5]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP4:%.+]] = fmul <2 x double> [[BLOCK4]], [[SPLAT_SPLAT6]]
; CHECK-NEXT:   [[TMP5:%.+]] = fadd <2 x double> [[TMP2]], [[TMP4]]
; CHECK-NEXT:   [[TMP6:%.+]] = shufflevector <2 x double> [[TMP5]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP7:%.+]] = shufflevector <2 x double> poison, <2 x double> [[TMP6]], <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[BLOCK7:%.+]] = shufflevector <2 x double> [[SPLIT]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP8:%.+]] = extractelement <2 x double> [[SPLIT3]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLATINSERT8:%.+]] = insertelement <2 x double> poison, double [[TMP8]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT9:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT8]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP9:%.+]] = fmul <2 x double> [[BLOCK7]], [[SPLAT_SPLAT9]]
; CHECK-NEXT:   [[BLOCK10:%.+]] = shufflevector <2 x double> [[SPLIT1]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP10:%.+]] = extractelement <2 x double> [[SPLIT3]], i64 1
; CHECK-NEXT:   [[SPLAT_SPLATINSERT11:%.+]] = insertelement <2 x double> poison, double [[TMP10]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT12:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT11]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP11:%.+]] = fmul <2 x double> [[BLOCK10]], [[SPLAT_SPLAT12]]
; CHECK-NEXT:   [[TMP12:%.+]] = fadd <2 x double> [[TMP9]], [[TMP11]]
; CHECK-NEXT:   [[TMP13:%.+]] = shufflevector <2 x double> [[TMP12]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP14:%.+]] = shufflevector <2 x double> poison, <2 x double> [[TMP13]], <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[TMP15:%.+]] = shufflevector <2 x double> [[TMP7]], <2 x double> [[TMP14]], <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT:   ret <4 x double> [[TMP15]]
; CHECK-NEXT: }
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %a, <4 x double> %b, i32 2, i32 2, i32 2)
  ret <4 x double> %c
}

define <2 x i32> @integers(<6 x i32> %a, <3 x i32> %b) {
; CHECK-LABEL: define <2 x i32> @integers(<6 x i32> %a, <3 x i32> %b) {
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <6 x i32> %a, <6 x i32> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <6 x i32> %a, <6 x i32> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[SPLIT2:%.+]] = shufflevector <6 x i32> %a, <6 x i32> poison, <2 x i32> <i32 4, i32 5>
; CHECK-NEXT:   [[SPLIT3:%.+]] = shufflevector <3 x i32> %b, <3 x i32> poison, <3 x i32> <i32 0, i32 1, i32 2>
; CHECK-NEXT:   [[BLOCK:%.+]] = shufflevector <2 x i32> [[SPLIT]], <2 x i32> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP1:%.+]] = extractelement <3 x i32> [[SPLIT3]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLATINSERT:%.+]] = insertelement <2 x i32> poison, i32 [[TMP1]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT:%.+]] = shufflevector <2 x i32> [[SPLAT_SPLATINSERT]], <2 x i32> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP2:%.+]] = mul <2 x i32> [[BLOCK]], [[SPLAT_SPLAT]]
; CHECK-NEXT:   [[BLOCK4:%.+]] = shufflevector <2 x i32> [[SPLIT1]], <2 x i32> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP3:%.+]] = extractelement <3 x i32> [[SPLIT3]], i64 1
; CHECK-NEXT:   [[SPLAT_SPLATINSERT5:%.+]] = insertelement <2 x i32> poison, i32 [[TMP3]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT6:%.+]] = shufflevector <2 x i32> [[SPLAT_SPLATINSERT5]], <2 x i32> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP4:%.+]] = mul <2 x i32> [[BLOCK4]], [[SPLAT_SPLAT6]]
; CHECK-NEXT:   [[TMP5:%.+]] = add <2 x i32> [[TMP2]], [[TMP4]]
; CHECK-NEXT:   [[BLOCK7:%.+]] = shufflevector <2 x i32> [[SPLIT2]], <2 x i32> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP6:%.+]] = extractelement <3 x i32> [[SPLIT3]], i64 2
; CHECK-NEXT:   [[SPLAT_SPLATINSERT8:%.+]] = insertelement <2 x i32> poison, i32 [[TMP6]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT9:%.+]] = shufflevector <2 x i32> [[SPLAT_SPLATINSERT8]], <2 x i32> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP7:%.+]] = mul <2 x i32> [[BLOCK7]], [[SPLAT_SPLAT9]]
; CHECK-NEXT:   [[TMP8:%.+]] = add <2 x i32> [[TMP5]], [[TMP7]]
; CHECK-NEXT:   [[TMP9:%.+]] = shufflevector <2 x i32> [[TMP8]], <2 x i32> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP10:%.+]] = shufflevector <2 x i32> poison, <2 x i32> [[TMP9]], <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   ret <2 x i32> [[TMP10]]
; CHECK-NEXT: }
  %c = call <2 x i32> @llvm.matrix.multiply.v2i32.v6i32.v3i32(<6 x i32> %a, <3 x i32> %b, i32 2, i32 3, i32 1)
  ret <2 x i32> %c
}

define <2 x double> @contract(<4 x double> %a, <2 x double> %b) {
; CHECK-LABEL: define <2 x double> @contract(<4 x double> %a, <2 x double> %b) {
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[SPLIT2:%.+]] = shufflevector <2 x double> %b, <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[BLOCK:%.+]] = shufflevector <2 x double> [[SPLIT]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP1:%.+]] = extractelement <2 x double> [[SPLIT2]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLATINSERT:%.+]] = insertelement <2 x double> poison, double [[TMP1]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP2:%.+]] = fmul nnan contract <2 x double> [[BLOCK]], [[SPLAT_SPLAT]]
; CHECK-NEXT:   [[BLOCK3:%.+]] = shufflevector <2 x double> [[SPLIT1]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP3:%.+]] = extractelement <2 x double> [[SPLIT2]], i64 1
; CHECK-NEXT:   [[SPLAT_SPLATINSERT4:%.+]] = insertelement <2 x double> poison, double [[TMP3]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT5:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT4]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP4:%.+]] = call nnan contract <2 x double> @llvm.fmuladd.v2f64(<2 x double> [[BLOCK3]], <2 x double> [[SPLAT_SPLAT5]], <2 x double> [[TMP2]])
; CHECK-NEXT:   [[TMP5:%.+]] = shufflevector <2 x double> [[TMP4]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP6:%.+]] = shufflevector <2 x double> poison, <2 x double> [[TMP5]], <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   ret <2 x double> [[TMP6]]
; CHECK-NEXT: }
  %c = call nnan contract <2 x double> @llvm.matrix.multiply.v2f64.v4f64.v2f64(<4 x double> %a, <2 x double> %b, i32 2, i32 2, i32 1)
  ret <2 x double> %c
}
