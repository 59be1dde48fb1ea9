// The page is complete without this script, which only adds the buttons that save figures.
"use strict";

function fileName(figure) {
  const words = `${document.title} ${figure.querySelector("h3").textContent}`.match(/[\p{L}\p{N}]+/gu);
  return `${(words || ["figure"]).join("-").slice(0, 80)}.svg`;
}

function save(figure) {
  const drawing = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(
    new Blob(['<?xml version="1.0" encoding="UTF-8"?>\n', drawing], { type: "image/svg+xml" }),
  );
  link.download = fileName(figure);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

for (const figure of document.querySelectorAll("figure")) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = "Save as SVG";
  button.addEventListener("click", () => save(figure));
  figure.querySelector("figcaption").append(button);
}
