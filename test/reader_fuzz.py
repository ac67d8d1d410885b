"""Random valid modules that are hard to read: types, values, blocks and globals share awkward names."""

import re

NAMES = [
    *["a", "b", "x", "to", "ptr", "label", "splat", "add", "volatile", "align", "a.b-c$", "-1"],
    *['"0"', '"%a"', '"a b"', '"a, b"', '" to "', '"("', '"]"', '"<2 x i8>"', '"a: ; b"', '"a = b"'],
    *['"größe"', r'"\22\5C"', r'"\0A}\0A"', '", !dbg !1"', '"#0"', '"@f(x)"', '"blockaddress(@f, %1)"'],
]
NUMBERED_TYPES = 12
VECTOR = "<4 x float>"

# The type of the result, and the text. T is a struct type, and t a value of it; other fields are values.
INSTRUCTIONS = [
    ("ptr", "alloca {T}"),
    ("ptr", "alloca {T}, i32 {i32}"),
    ("ptr", "alloca [2 x {{ {T}, {T} }}]"),
    ("ptr", "alloca <{{ {T} }}>, align 1"),
    ("T", "load {T}, ptr {ptr}"),
    ("T", "load volatile {T}, ptr {ptr}, align 8, !nontemporal !0"),
    ("i32", 'load atomic i32, ptr {ptr} syncscope("%a") acquire, align 4'),
    ("i32", "load atomic i32, ptr {ptr} unordered, align 4"),
    (None, "store {T} {t}, ptr {ptr}"),
    (None, "store atomic i32 {i32}, ptr {ptr} release, align 4"),
    (None, "store {{ i32, ptr }} {{ i32 1, ptr {global} }}, ptr {ptr}"),
    (None, 'store [4 x i8] c"%a, ", ptr {ptr}'),
    ("ptr", "getelementptr inbounds nuw {T}, ptr {ptr}, i32 {i32}, i32 1"),
    ("ptr", "getelementptr [3 x {T}], ptr {ptr}, i32 {i32}"),
    ("i32", "extractvalue {T} {t}, 0"),
    ("T", "insertvalue {T} {t}, i32 {i32}, 0"),
    ("T", "select i1 {i1}, {T} {t}, {T} {t}"),
    ("T", "freeze {T} {t}"),
    ("T", "va_arg ptr {ptr}, {T}"),
    ("T", "call {T} {global}({T} {t}, ptr byval({T}) {ptr})"),
    ("T", "tail call fastcc {T} {ptr}(ptr noundef {ptr})"),
    ("T", "call {T} ({T}, ...) {ptr}({T} {t}, i32 {i32})"),
    ("T", "call {T} (ptr, ...) {global}(ptr {ptr}, {T} {t})"),
    (None, 'call void {global}(ptr sret({T}) {ptr}) [ "%a"({T} {t}, i32 {i32}) ]'),
    ("i32", 'call i32 asm "%a $0, (%0)", "=r,*m"(ptr elementtype({T}) {ptr})'),
    ("i32", "atomicrmw add ptr {ptr}, i32 {i32} seq_cst"),
    ("other", "cmpxchg weak ptr {ptr}, i32 {i32}, i32 {i32} acq_rel monotonic"),
    ("i32", "add nuw nsw i32 {i32}, {i32}"),
    ("i1", "icmp samesign ult i32 {i32}, {i32}"),
    ("i1", "icmp eq ptr {ptr}, getelementptr ({T}, ptr {global}, i32 1)"),
    ("i32", "ptrtoint ptr {ptr} to i32"),
    ("ptr", "inttoptr i32 {i32} to ptr"),
    ("other", "addrspacecast ptr {ptr} to ptr addrspace(3)"),
    ("v", "load <4 x float>, ptr {ptr}"),
    ("v", "fadd nnan <4 x float> {v}, {v}"),
    ("v", "select i1 {i1}, <4 x float> {v}, <4 x float> {v}"),
    ("other", "fcmp fast olt <4 x float> {v}, {v}"),
    ("other", "bitcast <4 x float> {v} to i128"),
    ("other", "fptosi <4 x float> {v} to <4 x i8>"),
    ("other", "extractelement <4 x float> {v}, i32 {i32}"),
    ("other", "insertelement <2 x ptr> poison, ptr {ptr}, i32 {i32}"),
    ("other", "insertelement <vscale x 2 x i32> poison, i32 {i32}, i32 0"),
    ("v", "shufflevector <4 x float> {v}, <4 x float> {v}, <4 x i32> <i32 7, i32 poison, i32 0, i32 0>"),
    ("v", "call nsz <4 x float> @llvm.fabs(<4 x float> {v})"),
    ("v", "call <4 x float> @llvm.matrix.transpose(<4 x float> {v}, i32 2, i32 2)"),
    ("v", "call <4 x float> @llvm.matrix.multiply(<4 x float> {v}, <4 x float> {v}, i32 2, i32 2, i32 2)"),
    ("v", "call <4 x float> @llvm.matrix.column.major.load(ptr {ptr}, i32 {stride}, i1 0, i32 2, i32 2)"),
]
# Each goes on to the next block, so that every value dominates all that follows it.
TERMINATORS = [
    "br label {next}",
    "br i1 {i1}, label {next}, label {exit}",
    "switch i32 {i32}, label {exit} [ i32 1, label {next} i32 2, label {exit} ]",
    "indirectbr ptr {ptr}, [label {exit}, label {next}]",
    "invoke {T} {ptr}({T} {t}) to label {next} unwind label {pad}",
    "invoke void {global}(i32 {i32}) to label {next} unwind label {pad}",
    'callbr void asm "", "r,!i"(i32 {i32}) to label {next} [label {exit}]',
]


class Body(dict):
    """The fields of those templates. A local is `%«n»` until `spelled` names or numbers it."""

    def __init__(self, random, types, globals):
        self.random, self.types, self.count = random, types, 0
        self.values = {
            "global": globals,
            "ptr": ["null", *globals],
            "i32": ["7"],
            "i1": ["true"],
            "v": ["splat (float 1.0)", "<float 0.0, float 1.0, float poison, float 2.0>"],
        }

    def __missing__(self, kind):
        return self.random.choice(self.values.get(self["T"] if kind == "t" else kind, ["zeroinitializer"]))

    def local(self, kind="other"):
        self.count += 1
        self.values.setdefault(self["T"] if kind == "T" else kind, []).append(f"%«{self.count}»")
        return f"%«{self.count}»"

    def line(self, kind, template):
        self["T"] = self.random.choice(self.types)
        text = template.format_map(self)
        return f"  {self.local(kind)} = {text}" if kind else f"  {text}"

    def function(self, name):
        self["T"] = self.random.choice(self.types)
        kinds = {"ptr": "ptr", "stride": "i32", "i32": "i32", "T": self["T"], "v": VECTOR}
        parameters = ", ".join(f"{type} {self.local(kind)}" for kind, type in kinds.items())
        lines = [f"define void {name}({parameters}, ...) personality ptr {name} {{"]
        self["exit"], self["pad"], self["next"] = self.local(), self.local(), self.local()
        for _ in range(self.random.randint(1, 4)):
            lines += self.block(name)
        lines += [f"{self['next'][1:]}:", "  unreachable", f"{self['exit'][1:]}:", "  ret void"]
        lines += [f"{self['pad'][1:]}:", self.line("T", "landingpad {T} cleanup catch ptr {global}")]
        return "\n".join([*lines, f"  resume {self['T']} {self.values[self['T']][-1]}", "}"])

    def block(self, function):
        label = self["next"]
        lines = [f"{label[1:]}:"]
        if "previous" in self:
            lines.append(self.line("T", "phi {T} [ {t}, {previous} ]"))
            self.values["ptr"].append(f"blockaddress({function}, {label})")
        lines += (self.line(*self.random.choice(INSTRUCTIONS)) for _ in range(self.random.randint(0, 8)))
        self["previous"], self["next"] = label, self.local()
        terminator = self.random.choice(TERMINATORS)
        return [*lines, self.line("other" if terminator.startswith("invoke {T}") else None, terminator)]


def spelled(random, text):
    """Name some locals, and number the rest in the order of their definitions."""
    header, _, body = text.partition("\n")
    names, number, spellings = random.sample(NAMES, len(NAMES)), 0, {}
    for local in re.findall(r"«\d+»", header) + re.findall(r"^(?:  %)?(«\d+»)(?::| =)", body, re.MULTILINE):
        if names and random.random() < 0.5:
            spellings[local] = names.pop()
        else:
            spellings[local], number = str(number), number + 1
    return re.sub(r"«\d+»", lambda local: spellings[local[0]], text)


def random_module(random):
    types = [f"%{name}" for name in (*range(NUMBERED_TYPES), *NAMES)]
    variable, declared, *defined = (f"@{name}" for name in random.sample(NAMES, 4))
    lines = [f"{type} = type {{ i32, [{n} x i8] }}" for n, type in enumerate(types)]
    lines += [f"declare void {declared}()", "!0 = !{i32 1}"]
    # LLVM prints only the types that are used, and numbers them in that order.
    lines.append(f"{variable} = external global {{ {', '.join(types)} }}")
    for name in defined:
        body = Body(random, types, [variable, declared, *defined])
        text = f"{body.function(name)}\nblockaddress({name}, {body['exit']})"
        function, _, address = spelled(random, text).rpartition("\n")
        lines += [f"@exit.{len(lines)} = constant ptr {address}", function]
    return "\n".join(lines)
