// Returns what is wrong with the page as it is laid out, and what it shows.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  all("details").forEach((fold) => (fold.open = true));
  const faults = [];
  if (document.documentElement.scrollWidth > window.innerWidth) faults.push("the page is wider than its window");
  for (const part of all("td, th, pre, p, li"))
    if (part.scrollWidth > part.clientWidth + 1 && part.clientWidth) faults.push(`${part.textContent} is cut off`);
  if (all("script, img, iframe").length || performance.getEntriesByType("resource").length) faults.push("it runs or loads something");
  for (const figure of all("figure")) {
    const name = figure.querySelector("figcaption").textContent;
    const frame = figure.querySelector("svg").getBoundingClientRect();
    const labels = all("text", figure).map((text) => [text.textContent, text.getBoundingClientRect()]);
    if (labels.length < 6) faults.push(`${name}: an axis lacks labels`);
    if (!all("circle > title", figure).length) faults.push(`${name}: nothing on hover`);
    labels.forEach(([text, a], i) => {
      if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 || a.bottom > frame.bottom + 1) faults.push(`${name}: ${text} is cut off`);
      for (const [other, b] of labels.slice(0, i))
        if (a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1) faults.push(`${name}: ${text} overlaps ${other}`);
    });
  }
  return { faults, sections: all("section").map((s) => s.id), text: document.body.innerText, links: all("a:not([href^='#'])").map((a) => a.href) };
})()
