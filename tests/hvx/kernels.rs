//! Seeded kernels, `void kernel(ptr d, ptr a, ptr b, i32 turns)`, that try to mislead the pass.

use std::fmt::Write;

use fastrand::Rng;

pub const BUFFERS: [&str; 3] = ["d", "a", "b"];
pub const MAX_TURNS: i32 = 4;

pub struct Kernel {
    pub text: String,
    pub vl: i32,
    pub buffers: [Buffer; 3],
    /// The buffers are not `noalias`, so a trial may overlap them.
    pub may_overlap: bool,
    pub has_loop: bool,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    /// The pointer must be a multiple of this.
    pub align: i32,
    pub stride: i32,
    /// The bytes that the first turn touches; `low > high` if there are none.
    pub low: i32,
    pub high: i32,
    /// How far past `high` the back end may read, when it widens a short load.
    pub slack: i32,
    pub gets_bytes: bool,
    pub gets_vectors: bool,
}

impl Buffer {
    /// The offsets of the first byte touched in so many turns, and of the one after the last.
    pub fn extent(&self, turns: i32) -> (i32, i32) {
        let moved = self.stride * (turns.max(1) - 1);
        if self.low > self.high {
            (0, 1)
        } else {
            (self.low + moved.min(0), self.high + moved.max(0))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Straight,
    Loop,
    /// The second half of the body runs only on odd turns.
    Branching,
    /// The loop may be left between the halves.
    EarlyExit,
    /// The loop is run twice by an outer one.
    Nested,
}

struct Writer {
    random: Rng,
    body: String,
    kernel: Kernel,
    names: usize,
    /// Every vector has this many bytes, in elements of so many.
    bytes: i32,
    element: i32,
    /// Vectors that are in scope, the unused ones last.
    values: Vec<String>,
    masked: bool,
    scoped: bool,
    /// Something is stored to a buffer that is also loaded.
    feeds_back: bool,
    /// The buffers that the loop walks with two pointers, 8 bytes apart, rather than an index.
    moving: [bool; 3],
    /// How much of each buffer has been loaded and stored, for accesses that go on from there.
    loaded: [i32; 3],
    stored: [i32; 3],
}

pub fn generate(seed: u64, vl: i32) -> Kernel {
    let mut random = Rng::with_seed(seed);
    let shapes = [
        Shape::Straight,
        Shape::Loop,
        Shape::Loop,
        Shape::Loop,
        Shape::Branching,
        Shape::EarlyExit,
        Shape::Nested,
    ];
    let shape = random.choice(shapes).unwrap();
    let element = 1 << random.u8(..3);
    let bytes =
        random.choice([vl, vl, vl, vl, vl, vl / 2, vl / 2, 2 * vl, vl * 3 / 4, 4 * vl]).unwrap();
    let steps = random.i32(1..5);
    let buffers = [(); 3].map(|()| {
        let stride = match random.u8(..10) {
            _ if shape == Shape::Straight => 0,
            0 => random.i32(-2..4) * vl,
            2 => -steps * bytes,
            1 => steps * bytes + element * random.i32(1..9),
            _ => steps * bytes,
        };
        let align = if stride % vl == 0 && random.u8(..4) == 0 { vl } else { element };
        Buffer {
            align,
            stride,
            low: i32::MAX,
            high: i32::MIN,
            slack: 0,
            gets_bytes: false,
            gets_vectors: false,
        }
    });
    let may_overlap = random.u8(..5) == 0;
    let kernel = Kernel {
        text: String::new(),
        vl,
        buffers,
        may_overlap,
        has_loop: shape != Shape::Straight,
    };
    let (masked, scoped) =
        (random.u8(..5) == 0 && bytes.count_ones() == 1, !may_overlap && random.u8(..5) == 0);
    let (body, values) = (String::new(), Vec::new());
    let writer = Writer {
        random,
        body,
        kernel,
        names: 0,
        bytes,
        element,
        values,
        masked,
        scoped,
        feeds_back: false,
        moving: [false; 3],
        loaded: [0; 3],
        stored: [0; 3],
    };
    writer.function(shape, steps)
}

impl Writer {
    fn function(mut self, shape: Shape, steps: i32) -> Kernel {
        let moving = [(); 3].map(|()| self.kernel.has_loop && self.random.bool());
        self.moving = moving;
        let entry = if shape == Shape::Nested { "outer" } else { "entry" };
        self.line("entry:");
        BUFFERS.iter().for_each(|name| {
            self.line(&format!("  %{name}.8 = getelementptr i8, ptr %{name}, i32 8"))
        });
        match shape {
            Shape::Straight => self.line("  %turn = and i32 %turns, 0"),
            Shape::Nested => self.line(
                "  %any = icmp sgt i32 %turns, 0\n  br i1 %any, label %outer, label %exit\nouter:\n  \
                 %round = phi i32 [ 0, %entry ], [ 1, %again ]\n  br label %loop",
            ),
            _ => self.line("  %any = icmp sgt i32 %turns, 0\n  br i1 %any, label %loop, label %exit"),
        }
        if self.kernel.has_loop {
            self.line(&format!("loop:\n  %turn = phi i32 [ 0, %{entry} ], [ %next, %latch ]"));
        }
        for (name, _) in BUFFERS.iter().zip(moving).filter(|&(_, moves)| moves) {
            self.line(&format!(
                "  %{name}.now = phi ptr [ %{name}, %{entry} ], [ %{name}.next, %latch ]"
            ));
            self.line(&format!(
                "  %{name}.twin = phi ptr [ %{name}.8, %{entry} ], [ %{name}.twin.next, %latch ]"
            ));
        }
        for ((name, moves), Buffer { stride, .. }) in
            BUFFERS.iter().zip(moving).zip(self.kernel.buffers)
        {
            self.line(&if moves {
                format!("  %{name}.next = getelementptr i8, ptr %{name}.now, i32 {stride}\n  \
                     %{name}.twin.next = getelementptr i8, ptr %{name}.twin, i32 {stride}")
            } else if stride > 0 && stride % 3 == 0 {
                format!("  %{name}.now = getelementptr [{stride} x i8], ptr %{name}, i32 %turn")
            } else {
                format!("  %{name}.at = mul i32 %turn, {stride}\n  %{name}.now = getelementptr i8, ptr %{name}, i32 %{name}.at")
            });
        }

        let (in_place, first_half) = (self.random.u8(..5) == 0, self.random.i32(0..=steps));
        (0..first_half).for_each(|_| self.step(in_place));
        match shape {
            Shape::Branching => self.line("  %bit = and i32 %turn, 1\n  %odd = icmp sgt i32 %bit, 0\n  br i1 %odd, label %rest, label %latch\nrest:"),
            Shape::EarlyExit => self.line("  %stop = icmp sgt i32 %turn, 1\n  br i1 %stop, label %exit, label %rest\nrest:"),
            _ => {}
        }
        (first_half..steps).for_each(|_| self.step(in_place));
        if self.kernel.has_loop {
            let after = if shape == Shape::Nested { "again" } else { "exit" };
            self.line("  br label %latch\nlatch:\n  %next = add i32 %turn, 1\n  %more = icmp sgt i32 %turns, %next");
            // LLVM 22's software pipeliner loses some dependences through memory between turns,
            // whether or not any pass has run.
            let Buffer { low, high, stride, .. } = self.kernel.buffers[0];
            let hint =
                if self.feeds_back || high - low > stride.abs() { ", !llvm.loop !5" } else { "" };
            self.line(&format!("  br i1 %more, label %loop, label %{after}{hint}"));
            if shape == Shape::Nested {
                self.line("again:\n  %done = icmp sgt i32 %round, 0\n  br i1 %done, label %exit, label %outer");
            }
            self.line("exit:");
        }
        self.finish()
    }

    fn finish(mut self) -> Kernel {
        let noalias = if self.kernel.may_overlap || self.scoped { "" } else { "noalias " };
        let (ty, mask, suffix, vl) = (self.ty(), self.mask_type(), self.suffix(), self.kernel.vl);
        self.kernel.text = format!(
            "define void @kernel(ptr {noalias}%d, ptr {noalias}%a, ptr {noalias}%b, i32 %turns) #0 {{\n{}  ret void\n}}\n\n\
             declare void @touch(ptr)\n\
             declare {ty} @llvm.masked.load.{suffix}(ptr, {mask}, {ty}) #1\n\
             declare void @llvm.masked.store.{suffix}({ty}, ptr, {mask}) #2\n\
             attributes #0 = {{ nounwind \"target-cpu\"=\"hexagonv66\" \"target-features\"=\"+hvxv66,+hvx-length{vl}b\" }}\n\
             attributes #1 = {{ nounwind willreturn memory(argmem: read) }}\n\
             attributes #2 = {{ nounwind willreturn memory(argmem: write) }}\n\
             !0 = distinct !{{!0}}\n!1 = distinct !{{!1, !0}}\n!2 = distinct !{{!2, !0}}\n!3 = !{{!1}}\n!4 = !{{!2}}\n\
             !5 = distinct !{{!5, !{{!\"llvm.loop.pipeline.disable\", i1 true}}}}\n",
            self.body
        );
        self.kernel
    }

    /// Some loads and a store of their sum, now and then with something in the way.
    fn step(&mut self, in_place: bool) {
        for buffer in [usize::from(!in_place), 2].into_iter().take(self.random.usize(1..3)) {
            let start = self.loaded[buffer];
            self.loaded[buffer] += self.bytes;
            self.load(buffer, start);
            for _ in 0..self.random.u8(..6).saturating_sub(3) {
                let offset = start + self.astray();
                self.load(buffer, offset);
            }
        }
        let target = if self.random.u8(..12) == 0 { self.random.usize(..3) } else { 0 };
        let offset = self.stored[target] + if self.random.u8(..6) == 0 { self.astray() } else { 0 };
        self.stored[target] += self.bytes;
        self.kernel.buffers[target].gets_vectors = true;
        self.feeds_back |= in_place || target != 0;
        match self.random.u8(..24) {
            0 => {
                let (buffer, offset) = (self.random.usize(..3), self.astray().abs());
                let pointer = self.pointer(buffer, offset, 1);
                self.line(&format!("  call void @touch(ptr {pointer})"));
            }
            1 => {
                let (buffer, offset) = (self.random.usize(..3), self.astray().abs());
                let pointer = self.pointer(buffer, offset, 1);
                (self.feeds_back, self.kernel.buffers[buffer].gets_bytes) = (true, true);
                self.line(&format!("  store i8 7, ptr {pointer}, align 1{}", self.tags(buffer)));
            }
            _ => {}
        }
        self.store(target, offset);
    }

    /// A distance that overlaps a neighbour, or leaves a hole of about a vector.
    fn astray(&mut self) -> i32 {
        let (near, vl) = (self.element * self.random.i32(-4..5), self.kernel.vl);
        near + self.random.choice([0, 0, 0, vl / 2, -vl, self.bytes + vl, 3 * vl]).unwrap()
    }

    fn load(&mut self, buffer: usize, offset: i32) {
        let (pointer, align, ty, tags) = (
            self.pointer(buffer, offset, self.bytes),
            self.align(buffer, offset),
            self.ty(),
            self.tags(buffer),
        );
        self.kernel.buffers[buffer].slack = -self.bytes & (self.kernel.vl - 1);
        let value = match (self.mask(), self.values.first().cloned()) {
            (Some(mask), Some(other)) => {
                self.define(&format!("call {ty} @llvm.masked.load.{}(ptr align {align} {pointer}, {mask}, {ty} {other}){tags}", self.suffix()))
            }
            _ => {
                let volatile = self.volatile();
                self.define(&format!("load {volatile}{ty}, ptr {pointer}, align {align}{tags}"))
            }
        };
        self.values.push(value);
    }

    fn store(&mut self, buffer: usize, offset: i32) {
        let ty = self.ty();
        while let [_, .., a, b] | [a, b] = &self.values[..] {
            let operation = format!("{} {ty} {a}, {b}", ["add", "sub", "xor"][self.names % 3]);
            self.values.truncate(self.values.len() - 2);
            let sum = self.define(&operation);
            self.values.push(sum);
        }
        let (pointer, align, tags) = (
            self.pointer(buffer, offset, self.bytes),
            self.align(buffer, offset),
            self.tags(buffer),
        );
        let value = self.values[0].clone();
        let store = match self.mask() {
            Some(mask) => format!(
                "  call void @llvm.masked.store.{}({ty} {value}, ptr align {align} {pointer}, {mask}){tags}",
                self.suffix()
            ),
            None => format!(
                "  store {}{ty} {value}, ptr {pointer}, align {align}{tags}",
                self.volatile()
            ),
        };
        self.line(&store);
    }

    /// Made from data, or now and then all false.
    fn mask(&mut self) -> Option<String> {
        let source =
            self.values.last().cloned().filter(|_| self.masked && self.random.u8(..4) > 0)?;
        let bound = if self.random.u8(..4) == 0 { source.as_str() } else { "zeroinitializer" };
        let lanes = self.define(&format!("icmp sgt {} {source}, {bound}", self.ty()));
        Some(format!("{} {lanes}", self.mask_type()))
    }

    fn pointer(&mut self, buffer: usize, offset: i32, bytes: i32) -> String {
        let extent = &mut self.kernel.buffers[buffer];
        (extent.low, extent.high) = (extent.low.min(offset), extent.high.max(offset + bytes));
        let (from, offset) = if self.moving[buffer] && self.random.u8(..4) == 0 {
            ("twin", offset - 8)
        } else {
            ("now", offset)
        };
        self.define(&format!("getelementptr i8, ptr %{}.{from}, i32 {offset}", BUFFERS[buffer]))
    }

    fn align(&self, buffer: usize, offset: i32) -> i32 {
        1 << (self.kernel.buffers[buffer].align | offset).trailing_zeros()
    }

    /// `d` is in one scope, and the other two buffers share another.
    fn tags(&self, buffer: usize) -> &'static str {
        match buffer {
            _ if !self.scoped => "",
            0 => ", !alias.scope !3, !noalias !4",
            _ => ", !alias.scope !4, !noalias !3",
        }
    }

    fn volatile(&mut self) -> &'static str {
        if self.random.u8(..40) == 0 { "volatile " } else { "" }
    }

    fn ty(&self) -> String {
        format!("<{} x i{}>", self.bytes / self.element, 8 * self.element)
    }

    fn mask_type(&self) -> String {
        format!("<{} x i1>", self.bytes / self.element)
    }

    fn suffix(&self) -> String {
        format!("v{}i{}.p0", self.bytes / self.element, 8 * self.element)
    }

    fn define(&mut self, instruction: &str) -> String {
        self.names += 1;
        self.line(&format!("  %v{} = {instruction}", self.names));
        format!("%v{}", self.names)
    }

    fn line(&mut self, text: &str) {
        writeln!(self.body, "{text}").unwrap();
    }
}
