; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; One phi for each column, whatever comes in.
; RUN: matrixopt %s | FileCheck %s --match-full-lines

define <4 x double> @argument_into_a_loop(<4 x double> %start, ptr %A, i1 %again) {
; CHECK-LABEL: define <4 x double> @argument_into_a_loop(<4 x double> %start, ptr %A, i1 %again) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x double> %start, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <4 x double> %start, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   br label %[[LOOP:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[LOOP]]:{{.*}}
; CHECK-NEXT:   [[SUM:%.+]] = phi <2 x double> [ [[SPLIT]], %[[ENTRY]] ], [ [[TMP0:%[^ ,]+]], %[[LOOP]] ]
; CHECK-NEXT:   [[SUM2:%.+]] = phi <2 x double> [ [[SPLIT1]], %[[ENTRY]] ], [ [[TMP1:%[^ ,]+]], %[[LOOP]] ]
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x double>, ptr %A, align 8
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr double, ptr %A, i64 2
; CHECK-NEXT:   [[COL_LOAD3:%.+]] = load <2 x double>, ptr [[VEC_GEP]], align 8
; CHECK-NEXT:   [[TMP0]] = fadd <2 x double> [[SUM]], [[COL_LOAD]]
; CHECK-NEXT:   [[TMP1]] = fadd <2 x double> [[SUM2]], [[COL_LOAD3]]
; CHECK-NEXT:   [[TMP2:%.+]] = shufflevector <2 x double> [[TMP0]], <2 x double> [[TMP1]], <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT:   br i1 %again, label %[[LOOP]], label %[[EXIT:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[EXIT]]:{{.*}}
; CHECK-NEXT:   ret <4 x double> [[TMP2]]
; CHECK-NEXT: }
entry:
  br label %loop
loop:
  %sum = phi <4 x double> [ %start, %entry ], [ %next, %loop ]
  %a = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  %next = fadd <4 x double> %sum, %a
  br i1 %again, label %loop, label %exit
exit:
  ret <4 x double> %next
}

define void @two_edges_from_one_block(<4 x double> %a, ptr %C, i32 %case) {
; CHECK-LABEL: define void @two_edges_from_one_block(<4 x double> %a, ptr %C, i32 %case) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT1:%.+]] = shufflevector <4 x double> %a, <4 x double> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   switch i32 %case, label %[[OTHER:[^ ,]+]] [
; CHECK-NEXT:   i32 0, label %[[JOIN:[^ ,]+]]
; CHECK-NEXT:   i32 1, label %[[JOIN]]
; CHECK-NEXT:   ]
; CHECK-EMPTY:
; CHECK-NEXT: [[OTHER]]:{{.*}}
; CHECK-NEXT:   br label %[[JOIN]]
; CHECK-EMPTY:
; CHECK-NEXT: [[JOIN]]:{{.*}}
; CHECK-NEXT:   [[CHOSEN:%.+]] = phi <2 x double> [ [[SPLIT]], %[[ENTRY]] ], [ [[SPLIT]], %[[ENTRY]] ], [ zeroinitializer, %[[OTHER]] ]
; CHECK-NEXT:   [[CHOSEN2:%.+]] = phi <2 x double> [ [[SPLIT1]], %[[ENTRY]] ], [ [[SPLIT1]], %[[ENTRY]] ], [ zeroinitializer, %[[OTHER]] ]
; CHECK-NEXT:   store <2 x double> [[CHOSEN]], ptr %C, align 8
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr double, ptr %C, i64 2
; CHECK-NEXT:   store <2 x double> [[CHOSEN2]], ptr [[VEC_GEP]], align 8
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
entry:
  switch i32 %case, label %other [
    i32 0, label %join
    i32 1, label %join
  ]
other:
  br label %join
join:
  %chosen = phi <4 x double> [ %a, %entry ], [ %a, %entry ], [ zeroinitializer, %other ]
  call void @llvm.matrix.column.major.store.v4f64.i64(<4 x double> %chosen, ptr %C, i64 2, i1 false, i32 2, i32 2)
  ret void
}

define <4 x double> @unreachable_block(<4 x double> %a) {
; CHECK-LABEL: define <4 x double> @unreachable_block(<4 x double> %a) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   ret <4 x double> %a
; CHECK-EMPTY:
; CHECK-NEXT: [[DEAD:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   ret <4 x double> poison
; CHECK-NEXT: }
entry:
  ret <4 x double> %a
dead:
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %t, i32 2, i32 2)
  ret <4 x double> %t
}
