// Answers texts with this export in Node.js, with nothing but a tokenizer and ONNX Runtime.
//
//   npm install --ignore-scripts onnxruntime-node tokenizers
//   node example.mjs                                    checks itself against example-answers.json
//   echo '["A text.", "Another."]' | node example.mjs TASK     a pair is ["First.", "Second."]
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Tokenizer } from "tokenizers";

process.env.ORT_DISABLE_TELEMETRY = "1"; // before ONNX Runtime starts
const { default: ort } = await import("onnxruntime-node");

const FIELDS = ["prediction", "confidence", "low", "high", "review", "review_reason", "novelty", "review_labels"];
const HTML = /<br ?\/?>|<([a-z]\w*)\b.*<\/\1>|^\s*<(!doctype )?html/is;
const MOST_TOKENS = 32768; // of a text that is read in windows

const path = (name) => fileURLToPath(new URL(name, import.meta.url));
const spec = JSON.parse(readFileSync(path("minbert.json"), "utf8"));
const session = await ort.InferenceSession.create(path("model.onnx"), { logSeverityLevel: 3 });
const tokenizer = Tokenizer.fromFile(path("tokenizer.json"));
const inWindows = spec.long_texts === "windows";
if (!inWindows) tokenizer.setTruncation(spec.max_length);

// The sequences that the encoder reads for a text or a pair: one, or the windows of a long text.
async function sequences(text, second) {
  const tokens = await tokenizer.encode(spec.vectors.prefix + text, second);
  const ids = tokens.getIds();
  if (ids.length <= spec.max_length)
    return [{ ids, types: tokens.getTypeIds(), cut: tokens.getOverflowing().length > 0 }];
  if (second !== undefined) throw new Error("This example cannot split a long pair into windows.");
  const opening = ids.slice(0, (await tokenizer.encode(spec.vectors.prefix.trimEnd())).getLength() - 1);
  const body = ids.slice(opening.length, Math.min(ids.length - 1, MOST_TOKENS + 1));
  const room = spec.max_length - opening.length - 1;
  const margin = Math.min(spec.window_margin, Math.floor(room / 4));
  const count = Math.ceil(body.length / (room - 2 * margin));
  const edge = (i) => Math.floor((body.length * i) / count);
  return Array.from({ length: count }, (_, i) => ({
    ids: [...opening, ...body.slice(Math.max(edge(i) - margin, 0), edge(i + 1) + margin), ids.at(-1)],
    types: [],
    isFurther: i > 0,
    cut: ids.length > MOST_TOKENS + 2,
  }));
}

// Rows of numbers as one tensor, padded on the right with zeros.
function padded(rows, length) {
  const numbers = rows.flatMap((row) => Array.from({ length }, (_, i) => BigInt(row[i] ?? 0)));
  return new ort.Tensor("int64", numbers, [rows.length, length]);
}

// One answer for each row, which is a list of one text or two.
async function answer(name, rows) {
  const task = spec.tasks[name];
  const html = spec.strip.includes("html") && rows.flat().find((text) => HTML.test(text));
  if (html) throw new Error(`minbert reads only the words of HTML. Take the tags out of: ${html}`);
  const read = (row) => (task.head.pair === "apart" ? row.map((text) => sequences(text)) : [sequences(...row)]);
  const byRow = await Promise.all(rows.map(async (row) => (await Promise.all(read(row))).flat()));
  const all = byRow.flat();
  const length = Math.max(...all.map(({ ids }) => ids.length));
  // A 2 tells the graph that a window goes on with the text above it.
  const masks = all.map(({ ids, isFurther }) => ids.map((_, i) => (isFurther && i === 0 ? 2 : 1)));
  const outputs = await session.run({
    input_ids: padded(all.map(({ ids }) => ids), length),
    token_type_ids: padded(all.map(({ types }) => types), length),
    attention_mask: padded(masks, length),
  });
  return rows.map((row, i) => {
    const found = {};
    for (const field of FIELDS.filter((field) => outputs[`${name}_${field}`]))
      found[field] = cell(outputs[`${name}_${field}`], i, task.labels.classes);
    if (byRow[i].some(({ cut }) => cut)) found.cut = true;
    const isBlank = row.every((text) => !text.trim()) && !task.learned_blanks;
    return isBlank ? withoutLabel(found) : found;
  });
}

// One row of an output. A class comes as its place in `classes`, and a set as a flag for each class.
function cell({ data, dims, type }, row, classes) {
  if (dims.length === 2) return classes.filter((_, place) => data[row * dims[1] + place]);
  if (type === "int64") return classes[data[row]];
  return type === "bool" ? Boolean(data[row]) : data[row];
}

// A row without a text gets no label, and goes to review.
function withoutLabel(found) {
  const marks = { review: true, review_reason: "no text", novelty: found.novelty, review_labels: [] };
  return Object.fromEntries(Object.keys(found).map((field) => [field, marks[field] ?? null]));
}

// Why a task needs more than this example has, if it does.
function needs(name) {
  if (spec.tasks[name].labels.kind === "spans") return "its tags decoded into spans";
  if (spec.tasks[name].extras.columns.length) return "its extra columns made into inputs";
}

async function check() {
  const agree = (a, b) => (typeof a === "number" && typeof b === "number"
    ? Math.abs(a - b) <= 0.01 * Math.max(1, Math.abs(b)) // CPUs round int8 differently
    : JSON.stringify(a) === JSON.stringify(b));
  for (const [name, cases] of Object.entries(JSON.parse(readFileSync(path("example-answers.json"), "utf8")))) {
    if (needs(name)) {
      console.log(`${name}: not checked, since it needs ${needs(name)}.`);
      continue;
    }
    const answers = await answer(name, cases.map(({ texts }) => texts));
    const wrong = cases.filter((one, i) => Object.keys(answers[i]).some((x) => !agree(answers[i][x], one.answer[x])));
    console.log(`${name}: ${cases.length - wrong.length} of ${cases.length} answers are as expected.`);
    if (wrong.length) process.exitCode = 1;
  }
}

const name = process.argv[2];
const unwanted = spec.strip.filter((part) => part !== "html");
if (unwanted.length) console.warn(`minbert takes ${unwanted.join(" and ")} out of each text. Do that first.`);
if (name === undefined) await check();
else if (!spec.tasks[name]) throw new Error(`The tasks are: ${Object.keys(spec.tasks).join(", ")}.`);
else if (needs(name)) throw new Error(`The task "${name}" needs ${needs(name)}, which this example lacks.`);
else {
  const rows = JSON.parse(readFileSync(0, "utf8")).map((row) => [row].flat());
  for (let start = 0; start < rows.length; start += 16)
    for (const found of await answer(name, rows.slice(start, start + 16))) console.log(JSON.stringify(found));
}
