//! One function of extreme control flow, with work for a pass in every block.

use std::fmt::Write;

/// Each block's successors, of which there are at most two.
pub type Graph = Vec<Vec<usize>>;

/// One `if` after another.
pub fn branches(blocks: usize) -> Graph {
    let successors = |b: usize| if b.is_multiple_of(2) { vec![b + 1, b + 2] } else { vec![b + 1] };
    (0..blocks / 2 * 2).map(successors).chain([Vec::new()]).collect()
}

/// Loops within loops: all the headers, and then all the latches.
pub fn nest(depth: usize) -> Graph {
    let latches = (depth + 1..=2 * depth).map(|b| vec![b + 1, 2 * depth + 1 - b]);
    (0..=depth).map(|b| vec![b + 1]).chain(latches).chain([Vec::new()]).collect()
}

/// Each block may leave for the last, whose PHIs have an input from each.
pub fn exits(inputs: usize) -> Graph {
    (1..inputs).map(|next| vec![next, inputs]).chain([vec![inputs], Vec::new()]).collect()
}

/// A function's text, in which `#` is a block's number and `~` is a successor's. Each block takes
/// a vector `%x#` and an address `%a#`, and hands on `%y#` and `%b#`. The first is given them.
pub struct Dialect {
    start: &'static str,
    label: &'static str,
    /// The PHI of each, in which `~` is the inputs.
    phis: [&'static str; 2],
    /// One input, in which `~` is the value.
    input: &'static str,
    work: &'static str,
    /// For no, one and two successors.
    terminators: [&'static str; 3],
    end: &'static str,
}

impl Dialect {
    pub fn of(pass: &str) -> &'static Self {
        match pass {
            "hvx-align" => &HVX,
            "amx-tile-config" => &AMX,
            "reg-sequence" => &NEON,
            "cacheable-loads" => &POINTERS,
            _ => &LANES,
        }
    }

    pub fn module(&self, graph: &Graph) -> String {
        let mut sources = vec![Vec::new(); graph.len()];
        for (block, successors) in graph.iter().enumerate() {
            successors.iter().for_each(|&successor| sources[successor].push(block));
        }
        let mut text = self.start.to_owned();
        for (block, (sources, successors)) in sources.iter().zip(graph).enumerate() {
            let mut own = if block == 0 { String::new() } else { self.label.to_owned() };
            for (phi, value) in self.phis.iter().zip(["%y#", "%b#"]).filter(|_| block > 0) {
                let input =
                    |from: &usize| self.input.replace('~', value).replace('#', &from.to_string());
                own += &phi.replace('~', &sources.iter().map(input).collect::<Vec<_>>().join(", "));
            }
            let aim = |text: String, to: &usize| text.replacen('~', &to.to_string(), 1);
            let terminator = successors.iter().fold(self.terminators[successors.len()].into(), aim);
            write!(own, "{}{terminator}", self.work).unwrap();
            text += &own.replace('#', &block.to_string());
        }
        text + self.end
    }
}

const HVX: Dialect = Dialect {
    start: "target triple = \"hexagon\"
define void @f(ptr noalias %out, ptr noalias %a0, <32 x i32> %x0, i1 %c) #0 {\nbb0:\n",
    phis: ["  %x# = phi <32 x i32> ~\n", "  %a# = phi ptr ~\n"],
    work: "  %p# = getelementptr i8, ptr %a#, i32 2
  %q# = getelementptr i8, ptr %a#, i32 4
  %u# = load <32 x i32>, ptr %a#, align 128
  %v# = load <32 x i32>, ptr %p#, align 2
  %w# = load <32 x i32>, ptr %q#, align 4
  %s# = add <32 x i32> %u#, %v#
  %t# = add <32 x i32> %w#, %x#
  %y# = xor <32 x i32> %s#, %t#
  store <32 x i32> %y#, ptr %out, align 128
  %b# = getelementptr i8, ptr %a#, i32 128
",
    end: "}\nattributes #0 = { \"target-cpu\"=\"hexagonv66\" \"target-features\"=\"+hvxv66,+hvx-length128b\" }\n",
    ..LANES
};

const POINTERS: Dialect = Dialect {
    start: "target triple = \"amdgcn-amd-amdhsa\"
define amdgpu_kernel void @f(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %a0, i32 %x0, i1 %c) {\nbb0:\n",
    phis: ["  %x# = phi i32 ~\n", "  %a# = phi ptr addrspace(1) ~\n"],
    work: "  %p# = getelementptr i32, ptr addrspace(1) %in, i32 #
  %u# = load i32, ptr addrspace(1) %p#
  %y# = add i32 %u#, %x#
  store i32 %y#, ptr addrspace(1) %a#
  %b# = getelementptr i32, ptr addrspace(1) %a#, i32 1
",
    ..LANES
};

const LANES: Dialect = Dialect {
    start: "define void @f(ptr %a0, <8 x i32> %x0, i1 %c) {\nbb0:\n",
    label: "bb#:\n",
    phis: ["  %x# = phi <8 x i32> ~\n", "  %a# = phi ptr ~\n"],
    input: "[ ~, %bb# ]",
    work: "  %u# = load volatile i32, ptr %a#
  %v# = insertelement <8 x i32> %x#, i32 %u#, i32 7
  %y# = mul <8 x i32> %v#, %x#
  %w# = extractelement <8 x i32> %y#, i32 1
  store volatile i32 %w#, ptr %a#
  %b# = getelementptr i32, ptr %a#, i32 1
",
    terminators: ["  ret void\n", "  br label %bb~\n", "  br i1 %c, label %bb~, label %bb~\n"],
    end: "}\n",
};

const AMX: Dialect = Dialect {
    start: r#"--- |
  target triple = "x86_64-unknown-linux-gnu"
  define void @f() #0 { ret void }
  attributes #0 = { nounwind "target-features"="+amx-tile,+amx-int8" }
...
---
name: f
tracksRegLiveness: true
machineFunctionInfo:
  amxProgModel: ManagedRA
body: |
  bb.0:
    liveins: $rdi
    %a0:gr64 = COPY $rdi
    %rows:gr16 = MOV16ri 16
    %bytes:gr16 = MOV16ri 64
    %stride:gr64_nosp = MOV32ri64 64
    %x0:tile = PTILEZEROV %rows, %bytes
"#,
    label: "  bb.#:\n",
    phis: ["    %x#:tile = PHI ~\n", "    %a#:gr64 = PHI ~\n"],
    input: "~, %bb.#",
    work: "    %u#:tile = PTILELOADDV %rows, %bytes, %a#, 1, %stride, 0, $noreg
    %v#:tile = PTILELOADDV %rows, %bytes, %a#, 1, %stride, 1024, $noreg
    %y#:tile = PTDPBSSDV %rows, %bytes, %bytes, %x#, %u#, %v#
    %b#:gr64 = ADD64ri32 %a#, 2048, implicit-def $eflags
",
    terminators: [
        "    PTILESTOREDV %rows, %bytes, %a#, 1, %stride, 0, $noreg, %y#\n    RET64\n",
        "    JMP_1 %bb.~\n",
        "    JCC_1 %bb.~, 15, implicit $eflags\n    JMP_1 %bb.~\n",
    ],
    end: "...\n",
};

const NEON: Dialect = Dialect {
    start: r#"--- |
  target triple = "armv7a-none-linux-gnueabihf"
  define void @f() #0 { unreachable }
  attributes #0 = { nounwind "target-features"="+neon" }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $r0, $d0
    %a0:gpr = COPY $r0
    %x0:dpr = COPY $d0
"#,
    phis: ["    %x#:dpr = PHI ~\n", "    %a#:gpr = PHI ~\n"],
    work: "    %u#:dpr, %v#:dpr, %w#:dpr = VLD3d8 %a#, 0, 14, $noreg
    %y#:dpr = VADDv8i8 %x#, %v#, 14, $noreg
    VST3d8 %a#, 0, %u#, %y#, %w#, 14, $noreg
    %b#:gpr = SUBri %a#, 24, 14, $noreg, def $cpsr
",
    terminators: [
        "    BX_RET 14, $noreg\n",
        "    B %bb.~\n",
        "    Bcc %bb.~, 12, $cpsr\n    B %bb.~\n",
    ],
    ..AMX
};
