; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; A·Bᵀ takes its scalars straight from the columns of B: no transpose is built.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=lower-matrix-intrinsics %s | FileCheck %s --match-full-lines
; RUN: matrixopt -fuse-matrix=false %s | FileCheck %s --check-prefix=BUILT
; RUN: matrixopt -passes='lower-matrix-intrinsics<minimal>' %s | FileCheck %s --check-prefix=BUILT

; BUILT: insertelement <2 x double> %{{.+}}, double %{{.+}}, i64 1

define <4 x double> @right_factor(<4 x double> %a, <4 x double> %b) {
; CHECK-LABEL: define <4 x double> @right_factor(<4 x double> %a, <4 x double> %b) {
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x double> %b, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <4 x double> %b, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[SPLIT2:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT3:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[BLOCK:%.+]] = shufflevector <2 x double> [[SPLIT2]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP1:%.+]] = extractelement <2 x double> [[SPLIT]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLATINSERT:%.+]] = insertelement <2 x double> poison, double [[TMP1]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP2:%.+]] = fmul <2 x double> [[BLOCK]], [[SPLAT_SPLAT]]
; CHECK-NEXT:   [[BLOCK4:%.+]] = shufflevector <2 x double> [[SPLIT3]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP3:%.+]] = extractelement <2 x double> [[SPLIT1]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLATINSERT5:%.+]] = insertelement <2 x double> poison, double [[TMP3]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT6:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT5]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP4:%.+]] = fmul <2 x double> [[BLOCK4]], [[SPLAT_SPLAT6]]
; CHECK-NEXT:   [[TMP5:%.+]] = fadd <2 x double> [[TMP2]], [[TMP4]]
; CHECK-NEXT:   [[TMP6:%.+]] = shufflevector <2 x double> [[TMP5]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP7:%.+]] = shufflevector <2 x double> poison, <2 x double> [[TMP6]], <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[BLOCK7:%.+]] = shufflevector <2 x double> [[SPLIT2]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP8:%.+]] = extractelement <2 x double> [[SPLIT]], i64 1
; CHECK-NEXT:   [[SPLAT_SPLATINSERT8:%.+]] = insertelement <2 x double> poison, double [[TMP8]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT9:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT8]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP9:%.+]] = fmul <2 x double> [[BLOCK7]], [[SPLAT_SPLAT9]]
; CHECK-NEXT:   [[BLOCK10:%.+]] = shufflevector <2 x double> [[SPLIT3]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP10:%.+]] = extractelement <2 x double> [[SPLIT1]], i64 1
; CHECK-NEXT:   [[SPLAT_SPLATINSERT11:%.+]] = insertelement <2 x double> poison, double [[TMP10]], i64 0
; CHECK-NEXT:   [[SPLAT_SPLAT12:%.+]] = shufflevector <2 x double> [[SPLAT_SPLATINSERT11]], <2 x double> poison, <2 x i32> zeroinitializer
; CHECK-NEXT:   [[TMP11:%.+]] = fmul <2 x double> [[BLOCK10]], [[SPLAT_SPLAT12]]
; CHECK-NEXT:   [[TMP12:%.+]] = fadd <2 x double> [[TMP9]], [[TMP11]]
; CHECK-NEXT:   [[TMP13:%.+]] = shufflevector <2 x double> [[TMP12]], <2 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[TMP14:%.+]] = shufflevector <2 x double> poison, <2 x double> [[TMP13]], <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[TMP15:%.+]] = shufflevector <2 x double> [[TMP7]], <2 x double> [[TMP14]], <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT:   ret <4 x double> [[TMP15]]
; CHECK-NEXT: }
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %b, i32 2, i32 2)
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %a, <4 x double> %t, i32 2, i32 2, i32 2)
  ret <4 x double> %c
}
