; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; RUN: matrixopt %s | FileCheck %s --match-full-lines

define void @two_by_three(ptr %A, ptr %C) {
; CHECK-LABEL: define void @two_by_three(ptr %A, ptr %C) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x i32>, ptr %A, align 4
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr i32, ptr %A, i64 2
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x i32>, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr i32, ptr %A, i64 4
; CHECK-NEXT:   [[COL_LOAD3:%.+]] = load <2 x i32>, ptr [[VEC_GEP2]], align 4
; CHECK-NEXT:   [[TMP1:%.+]] = extractelement <2 x i32> [[COL_LOAD]], i64 0
; CHECK-NEXT:   [[TMP2:%.+]] = insertelement <3 x i32> poison, i32 [[TMP1]], i64 0
; CHECK-NEXT:   [[TMP3:%.+]] = extractelement <2 x i32> [[COL_LOAD1]], i64 0
; CHECK-NEXT:   [[TMP4:%.+]] = insertelement <3 x i32> [[TMP2]], i32 [[TMP3]], i64 1
; CHECK-NEXT:   [[TMP5:%.+]] = extractelement <2 x i32> [[COL_LOAD3]], i64 0
; CHECK-NEXT:   [[TMP6:%.+]] = insertelement <3 x i32> [[TMP4]], i32 [[TMP5]], i64 2
; CHECK-NEXT:   [[TMP7:%.+]] = extractelement <2 x i32> [[COL_LOAD]], i64 1
; CHECK-NEXT:   [[TMP8:%.+]] = insertelement <3 x i32> poison, i32 [[TMP7]], i64 0
; CHECK-NEXT:   [[TMP9:%.+]] = extractelement <2 x i32> [[COL_LOAD1]], i64 1
; CHECK-NEXT:   [[TMP10:%.+]] = insertelement <3 x i32> [[TMP8]], i32 [[TMP9]], i64 1
; CHECK-NEXT:   [[TMP11:%.+]] = extractelement <2 x i32> [[COL_LOAD3]], i64 1
; CHECK-NEXT:   [[TMP12:%.+]] = insertelement <3 x i32> [[TMP10]], i32 [[TMP11]], i64 2
; CHECK-NEXT:   store <3 x i32> [[TMP6]], ptr %C, align 4
; CHECK-NEXT:   [[VEC_GEP4:%.+]] = getelementptr i32, ptr %C, i64 3
; CHECK-NEXT:   store <3 x i32> [[TMP12]], ptr [[VEC_GEP4]], align 4
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = load <6 x i32>, ptr %A, align 4
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %a, i32 2, i32 3)
  store <6 x i32> %t, ptr %C, align 4
  ret void
}

define <2 x half> @row(<2 x half> %a) {
; CHECK-LABEL: define <2 x half> @row(<2 x half> %a) {
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <2 x half> %a, <2 x half> poison, <1 x i32> zeroinitializer
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <2 x half> %a, <2 x half> poison, <1 x i32> <i32 1>
; CHECK-NEXT:   [[TMP1:%.+]] = extractelement <1 x half> [[SPLIT]], i64 0
; CHECK-NEXT:   [[TMP2:%.+]] = insertelement <2 x half> poison, half [[TMP1]], i64 0
; CHECK-NEXT:   [[TMP3:%.+]] = extractelement <1 x half> [[SPLIT1]], i64 0
; CHECK-NEXT:   [[TMP4:%.+]] = insertelement <2 x half> [[TMP2]], half [[TMP3]], i64 1
; CHECK-NEXT:   ret <2 x half> [[TMP4]]
; CHECK-NEXT: }
  %t = call <2 x half> @llvm.matrix.transpose.v2f16(<2 x half> %a, i32 1, i32 2)
  ret <2 x half> %t
}
