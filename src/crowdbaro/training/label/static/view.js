// The picture and its marks on a canvas, and the way between the screen's pixels and the picture's.
const MAX_ZOOM = 16;

export class View {
  zoom = 1; // 1 fits the whole picture in
  centre = [0, 0];
  image = null;

  constructor(canvas) {
    this.canvas = canvas;
  }

  show(image) {
    Object.assign(this, { image, zoom: 1, centre: [image.width / 2, image.height / 2] });
  }

  get scale() {
    return this.zoom * Math.min(this.canvas.clientWidth / this.image.width, this.canvas.clientHeight / this.image.height);
  }

  toPicture({ offsetX, offsetY }) {
    const middle = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return [offsetX, offsetY].map((screen, axis) => this.centre[axis] + (screen - middle[axis]) / this.scale);
  }

  clamp(point) {
    return [this.image.width, this.image.height].map((side, axis) => Math.min(side, Math.max(0, point[axis])));
  }

  // `anchor` stays where it is on the screen.
  zoomBy(factor, anchor = this.centre) {
    const zoom = Math.min(MAX_ZOOM, Math.max(1, this.zoom * factor));
    this.centre = anchor.map((at, axis) => at + ((this.centre[axis] - at) * this.zoom) / zoom);
    this.zoom = zoom;
    if (zoom === 1) this.show(this.image);
  }

  draw(heads, draft) {
    const { canvas, scale } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.translate(canvas.width / 2, canvas.height / 2);
    pen.scale(scale * devicePixelRatio, scale * devicePixelRatio);
    pen.translate(-this.centre[0], -this.centre[1]);
    pen.drawImage(this.image, 0, 0);
    pen.lineWidth = 1.5 / scale;
    for (const { box, sized } of draft ? [...heads, { box: draft }] : heads) {
      pen.strokeStyle = sized ? "#6cf8" : "#ffd400";
      if (box) pen.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    }
    [pen.fillStyle, pen.strokeStyle] = ["#3f6", "#000"];
    for (const { point } of heads) {
      pen.beginPath();
      pen.arc(...point, 3.5 / scale, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }
}
