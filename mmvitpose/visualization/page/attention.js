"use strict";

const VIEW_HEIGHT = 1024;
const byId = (id) => document.getElementById(id);
const settings = JSON.parse(document.querySelector("script.settings").textContent);
const sources = document.querySelectorAll("script.crop");
const view = byId("view");
const controls = byId("controls");

let crop; // the box that is shown
let point; // { x, y } in the crop's pixels, with `name` and `score` for a keypoint; or { name, token }
let values; // the map that is shown, one value for each token

// Reading the data

const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

async function unpack({ shape, scale, data }) {
  const stream = new Blob([bytesOf(data)]).stream().pipeThrough(new DecompressionStream("deflate"));
  return { shape, scale, data: new Int16Array(await new Response(stream).arrayBuffer()) };
}

// Returns a function that gives the weight with which token `row` draws on token `column`.
async function readLayer(layer) {
  if (layer.logWeights) {
    const { shape, scale, data } = await unpack(layer.logWeights);
    return (row, column) => Math.exp(scale * data[row * shape[1] + column]);
  }
  const [query, key, logSums] = await Promise.all([layer.query, layer.key, layer.logSums].map(unpack));
  const [heads, count, width] = query.shape;
  return (row, column) => {
    let total = 0;
    for (let first = 0; first < heads * count; first += count) {
      const [asking, asked] = [(first + row) * width, (first + column) * width];
      let product = 0;
      for (let i = 0; i < width; i++) product += query.data[asking + i] * key.data[asked + i];
      total += Math.exp(product * query.scale * key.scale - logSums.data[first + row] * logSums.scale);
    }
    return total / heads;
  };
}

async function readCrop(source) {
  const stored = JSON.parse(source.textContent);
  const image = await createImageBitmap(new Blob([bytesOf(stored.image)]));
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data, width, height } = context.getImageData(0, 0, image.width, image.height);
  const layers = await Promise.all(stored.layers.map(readLayer));
  return { ...stored, layers, context, width, height, pixels: data };
}

// Places

const clamp = (value, most) => Math.min(Math.max(value, 0), most);

function tokenAt({ x, y, token }) {
  if (token !== undefined) return token; // one that has no place on the grid
  const [rows, columns] = crop.grid;
  const cell = (position, count) => clamp(Math.floor((position + 0.5 - crop.origin) / crop.stride), count - 1);
  return cell(y, rows) * columns + cell(x, columns);
}

function inPhoto({ x, y }) {
  const [[left, top], [right, bottom]] = crop.corners;
  const across = left + (x / (crop.width - 1)) * (right - left);
  const down = top + (y / (crop.height - 1)) * (bottom - top);
  return `(${Math.round(across)}, ${Math.round(down)})`;
}

function pixelUnder(event) {
  const { left, top, width, height } = view.getBoundingClientRect();
  return {
    x: clamp(Math.floor(((event.clientX - left) / width) * crop.width), crop.width - 1),
    y: clamp(Math.floor(((event.clientY - top) / height) * crop.height), crop.height - 1),
  };
}

// Drawing

// For each pixel along an axis: the two nearest cells, and how far it lies between their centres.
function neighbours(pixels, cells) {
  return Array.from({ length: pixels }, (_, pixel) => {
    const position = clamp((pixel - crop.origin + 0.5) / crop.stride - 0.5, cells - 1);
    return [Math.floor(position), Math.ceil(position), position % 1];
  });
}

function drawMap(peak, threshold) {
  const [rows, columns] = crop.grid;
  const image = new ImageData(crop.width, crop.height);
  const across = neighbours(crop.width, columns);
  const mix = (first, second, share) => first + (second - first) * share;
  let at = 0;
  for (const [above, below, down] of neighbours(crop.height, rows)) {
    for (const [left, right, along] of across) {
      const inRow = (row) => mix(values[row * columns + left], values[row * columns + right], along);
      const value = mix(inRow(above), inRow(below), down);
      const level = Math.round((value / peak) * 255) || 0;
      const opacity = value > threshold ? settings.opacity[level] : 0;
      const [red, green, blue] = crop.pixels.subarray(at, at + 3);
      const grey = (0.299 * red + 0.587 * green + 0.114 * blue) * settings.dimming;
      for (const colour of settings.palette[level]) image.data[at++] = mix(grey, colour, opacity);
      image.data[at++] = 255;
    }
  }
  crop.context.putImageData(image, 0, 0);
  view.getContext("2d").drawImage(crop.context.canvas, 0, 0, view.width, view.height);
}

function drawMarks() {
  const zoom = view.height / crop.height;
  const place = ({ x, y }) => [x, y].map((position) => (position + 0.5) * zoom);
  const marks = new Path2D();
  const [x, y] = place({ x: clamp(point.x, crop.width - 1), y: clamp(point.y, crop.height - 1) });
  if ("x" in point) marks.arc(x, y, 14, 0, 2 * Math.PI);
  for (const [first, second] of byId("skeleton").checked ? crop.links : []) {
    marks.moveTo(...place(crop.keypoints[first]));
    marks.lineTo(...place(crop.keypoints[second]));
  }
  const context = view.getContext("2d");
  for (const [strokeStyle, lineWidth] of [["black", 6], ["white", 3]]) {
    Object.assign(context, { strokeStyle, lineWidth, lineCap: "round" }).stroke(marks);
  }
}

function show() {
  const number = byId("layer").valueAsNumber;
  const [weight, token] = [crop.layers[number - 1], tokenAt(point)];
  const isDependency = controls.elements.area.value === "dependency";
  values = Float32Array.from({ length: crop.grid[0] * crop.grid[1] }, (_, other) =>
    isDependency ? weight(token, other) : weight(other, token),
  );
  const peak = values.reduce((most, value) => Math.max(most, value));
  const total = values.reduce((sum, value) => sum + value);
  drawMap(peak, byId("threshold").valueAsNumber || 0);
  drawMarks();

  const subject = "score" in point ? `${point.name}, score ${point.score.toFixed(2)},` : (point.name ?? "The point");
  const place = "x" in point ? ` at ${inPhoto(point)} in the photo` : "";
  const rest = isDependency && total < 0.995 ? " The rest goes to tokens off the grid." : "";
  byId("summary").textContent = `${subject}${place}. The weights sum to ${total.toFixed(2)}.${rest}`;
  byId("layer-name").textContent = `Layer ${number} of ${crop.layers.length}`;
  byId("peak").textContent = peak.toPrecision(2);
  byId("uniform").textContent = `even attention would be ${(1 / values.length).toPrecision(2)}`;
  crop.keypoints.forEach((keypoint, index) => {
    byId("keypoints").children[index].setAttribute("aria-pressed", keypoint === point);
  });
}

// Controls

function choose(chosen) {
  point = chosen;
  show();
}

async function openBox() {
  const index = byId("box").selectedIndex;
  document.body.setAttribute("aria-busy", true);
  const opened = await readCrop(sources[index]);
  if (index !== byId("box").selectedIndex) return; // another was chosen meanwhile
  byId("layer").max = opened.layers.length;
  if (!crop) byId("layer").value = opened.layers.length;
  byId("skeleton").parentNode.hidden = !opened.links.length;
  crop = opened;
  view.height = VIEW_HEIGHT;
  view.width = Math.round((VIEW_HEIGHT * crop.width) / crop.height);
  const buttons = crop.keypoints.map((keypoint) => {
    const properties = { type: "button", textContent: keypoint.name, onclick: () => choose(keypoint) };
    return Object.assign(document.createElement("button"), properties);
  });
  byId("keypoints").replaceChildren(...buttons);
  choose(crop.keypoints.find(({ name }) => name === (point?.name ?? settings.keypoint)) ?? crop.keypoints[0]);
  document.body.setAttribute("aria-busy", false);
}

function listen() {
  controls.onsubmit = (event) => event.preventDefault();
  controls.oninput = (event) => (event.target === byId("box") ? openBox() : show());
  view.onpointerdown = (event) => choose(pixelUnder(event));
  view.onpointerleave = () => (byId("pointer").textContent = "");
  view.onpointermove = (event) => {
    const pixel = pixelUnder(event);
    if (event.buttons) choose(pixel);
    byId("pointer").textContent = `Weight at ${inPhoto(pixel)}: ${values[tokenAt(pixel)].toPrecision(2)}`;
  };
  view.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    choose({
      x: clamp((point.x ?? crop.width / 2) + step[0] * crop.stride, crop.width - 1),
      y: clamp((point.y ?? crop.height / 2) + step[1] * crop.stride, crop.height - 1),
    });
  };
}

document.title = byId("title").textContent = settings.title;
controls.elements.area.value = settings.area;
byId("threshold").value = settings.threshold;
settings.titles.forEach((title, index) => {
  byId("box").add(new Option(title || `${index + 1} of ${sources.length}`));
});
byId("box-choice").hidden = sources.length === 1;
const ramp = Uint8ClampedArray.from(settings.palette.flatMap((colour) => [...colour, 255]));
byId("scale").getContext("2d").putImageData(new ImageData(ramp, 256), 0, 0);
openBox().then(listen);
