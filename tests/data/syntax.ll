; One of everything that the reader knows.
source_filename = "syntax.ll"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
module asm "nop"

%pair = type { i8, [2 x i32] }
%"quoted type" = type <{ i8, %pair }>
%0 = type opaque

$shared = comdat any

@table = internal unnamed_addr constant [2 x %pair] [%pair { i8 1, [2 x i32] [i32 2, i32 3] }, %pair zeroinitializer], section ".ro", align 16
@"a; string" = private constant [4 x i8] c"};\22\00"
@outside = external thread_local(initialexec) addrspace(1) global i32, align 4
@shared = linkonce_odr global ptr getelementptr inbounds nuw (i8, ptr @table, i64 4), comdat, !note !0
@marked = global i32 0 "key"="value"
@other_name = alias i32 (i32), ptr @numbered
@chosen = ifunc void (), ptr @choose

declare i32 @print(ptr noundef, ...) nounwind
declare i32 @personality(...)
declare void @llvm.assume(i1)

define ptr @choose() { ret /* } */ ptr null }

define ptr addrspace(1) @indirect(ptr addrspace(1) %callee) {
  call addrspace(1) void %callee()
  %slot = alloca %"pair"
  ret ptr addrspace(1) %callee
}

define i32 @numbered(i32) #0 !dbg !4 {
  %2 = add nuw nsw i32 %0, 1, !dbg !7
    #dbg_value(i32 %2, !8, !DIExpression(DW_OP_plus_uconst, 1), !7)
    #dbg_value(!DIArgList(i32 %0, i32 %2), !8, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !7)
  tail call i32 (ptr, ...) @print(ptr nonnull align 1 @"a; string", i32 %2) #1, !dbg !7
  switch i32 %3, label %5 [
    i32 0, label %4
    i32 -1, label %4
  ]

4:                                                ; preds = %1, %1
  br label %5

5:                                                ; preds = %4, %1
  %6 = phi i32 [ %2, %1 ], [ u0x10, %4 ]
  ret i32 %6
}

define <4 x float> @"vectors \22and\22 floats"(<4 x float> %v, <vscale x 2 x i64> %scalable, double %"a b") {
  %neg = fneg fast <4 x float> %v
  %mixed = shufflevector <4 x float> %v, <4 x float> %neg, <2 x i32> <i32 0, i32 poison>
  %lane = extractelement <2 x float> %mixed, i64 0
  %wide = fpext float %lane to double
  %sum = fadd nnan double %wide, %"a\20b"
  %half = fmul double %sum, 5.000000e-01
  %rest = frem double %half, 0x3FF0000000000000
  %narrow = fptrunc double %rest to float
  %put = insertelement <4 x float> %v, float %narrow, i32 3
  %less = fcmp olt <4 x float> %put, splat (float 1.0)
  %picked = select <4 x i1> %less, <4 x float> %put, <4 x float> zeroinitializer
  %frozen = freeze <4 x float> %picked
  ret <4 x float> %frozen
}

define i64 @memory(ptr %p, i32 %n, ptr %list) {
  %slot = alloca %"quoted type", i32 %n, align 8
  %field = getelementptr inbounds %"quoted type", ptr %slot, i32 0, i32 1, i32 1, i32 %n
  %spread = getelementptr i32, ptr %p, <2 x i64> <i64 0, i64 1>
  store volatile i32 %n, ptr %field, align 4, !nontemporal !{i32 1}
  %seen = load atomic i32, ptr %p syncscope("singlethread") acquire, align 4
  %swapped = cmpxchg weak ptr %p, i32 %seen, i32 0 acq_rel monotonic, align 4
  %won = extractvalue { i32, i1 } %swapped, 1
  %again = insertvalue { i32, i1 } %swapped, i1 false, 1
  %old = atomicrmw volatile umax ptr %p, i32 7 seq_cst, align 4
  fence release
  %argument = va_arg ptr %list, i64
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  %bits = ptrtoaddr ptr %p to i64
  %far = addrspacecast ptr %p to ptr addrspace(270)
  %same = icmp samesign ult i64 %bits, ptrtoint (ptr @table to i64)
  %one = zext nneg i1 %same to i64
  %both = or disjoint i64 %one, %argument
  ret i64 %both
}

define void @unwinding(ptr %target) personality ptr @personality {
entry:
  %printed = invoke i32 (ptr, ...) @print(ptr null)
          to label %"went well" unwind label %pad

"went well":
  callbr void asm sideeffect "jmp $0 # }", "!i"() to label %jump [label %dead]

jump:
  indirectbr ptr blockaddress(@unwinding, %dead), [label %dead]

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught

dead:
  unreachable

never:
  %itself = add i32 %itself, 1
  br label %never
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  catchret from %catch to label %done
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
done:
  ret void
}

attributes #0 = { noinline alignstack=16 uwtable(sync) "frame-pointer"="all" }
attributes #1 = { memory(read, argmem: readwrite) }

!llvm.module.flags = !{!1}
!llvm.dbg.cu = !{!2}

!0 = !{!"text", null, ptr @table, !{}}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, emissionKind: FullDebug)
!3 = !DIFile(filename: "syntax.c", directory: "")
!4 = distinct !DISubprogram(name: "numbered", file: !3, type: !5, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2)
!5 = !DISubroutineType(types: !{!6})
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocation(line: 1, scope: !4)
!8 = !DILocalVariable(name: "x", scope: !4, type: !6)
