"use strict";

const byId = (id) => document.getElementById(id);
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

// Names come from users' files. append() makes a string a text node, never markup.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function labelRow({ text, probability }) {
  const bar = element("progress");
  bar.value = probability;
  return element("li", element("span", text), element("span", `${(100 * probability).toFixed(0)}%`), bar);
}

async function show(scene) {
  if (scene.pictured) {
    const picture = new Image();
    picture.alt = scene.title;
    await new Promise((loaded, failed) => {
      picture.onload = loaded;
      picture.onerror = failed;
      picture.src = `picture?${scene.serial}`;
    });
    byId("picture").replaceChildren(picture);
  }
  document.title = `darknet: ${scene.title}`;
  byId("title").textContent = scene.title;
  byId("figures").replaceChildren(...(scene.figures ?? []).map(({ name, value }) => element("div", element("dt", name), element("dd", value))));
  byId("labels").replaceChildren(...(scene.labels ?? []).map(labelRow));
}

function setStatus(status) {
  byId("status").textContent = byId("status").className = status;
}

async function follow() {
  let serial = 0;
  for (let first = JSON.parse(byId("first-scene").textContent); ; first = null) {
    const pause = sleep(document.hidden ? 1000 : 40);
    try {
      const scene = first ?? await (await fetch("scene")).json();
      if (scene.serial !== serial) {
        await show(scene);
        serial = scene.serial;
      }
      setStatus("running");
    } catch {
      setStatus("ended");
      await sleep(1000);
    }
    await pause;
  }
}

follow();
