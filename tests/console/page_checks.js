// What test_every_page.py measures inside a page. Each check gives a list of faults, in words.

window.checks = (() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex]";
  const all = (selector) => [...document.querySelectorAll(selector)];
  const describe = (element) => element.outerHTML.replace(/\s+/g, " ").slice(0, 120);
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });

  // Of a group of radio buttons, Tab stops at one. The arrow keys reach the others.
  const stopOf = (element) => (element.type === "radio" ? element.name : element);
  const controls = () =>
    all(CONTROLS).filter((each) => isShown(each) && !each.disabled && !each.ariaHidden);

  function scrollsByItself(element) {
    const parent = element.parentElement;
    return parent && (getComputedStyle(parent).overflowX === "auto" || scrollsByItself(parent));
  }

  function width() {
    const page = document.documentElement;
    const faults = page.scrollWidth > innerWidth ? [`The page is ${page.scrollWidth} px wide.`] : [];
    const cutOff = controls().filter((each) => {
      const box = each.getBoundingClientRect();
      return (box.left < -1 || box.right > innerWidth + 1) && !scrollsByItself(each);
    });
    return [...faults, ...cutOff.map((each) => `Off the side: ${describe(each)}`)];
  }

  const showedFocus = new Map();
  document.addEventListener("focusin", ({ target }) => {
    const style = getComputedStyle(target);
    const hasRing = style.outlineStyle !== "none" && parseFloat(style.outlineWidth) >= 2;
    showedFocus.set(stopOf(target), hasRing && target.getBoundingClientRect().width > 1);
  });
  const unreached = () => controls().filter((each) => !showedFocus.has(stopOf(each)));

  function focus() {
    const unmarked = controls().filter((each) => showedFocus.get(stopOf(each)) === false);
    return [
      ...unreached().map((each) => `Tab does not reach ${describe(each)}`),
      ...unmarked.map((each) => `No focus shows on ${describe(each)}`),
    ];
  }

  // A canvas blends colours in any notation, as the page does.
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  function paint(colour, opacity = 1) {
    canvas.globalAlpha = opacity;
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
  }

  function luminance() {
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  // WCAG's contrast ratio of an element's text, or its placeholder's, against all behind it.
  function ratio(element, part) {
    const layers = [];
    for (let each = element; each; each = each.parentElement) layers.unshift(getComputedStyle(each));
    if (part) layers.push(getComputedStyle(element, part));
    paint("white");
    layers.forEach((style) => paint(style.backgroundColor));
    const behind = luminance();
    paint(layers.at(-1).color, layers.reduce((opacity, style) => opacity * style.opacity, 1));
    const text = luminance();
    return (Math.max(text, behind) + 0.05) / (Math.min(text, behind) + 0.05);
  }

  function contrast() {
    const hasText = (element) =>
      element.matches("input:not([type=checkbox], [type=radio]), select, textarea") ||
      [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const texts = all("body *").filter((each) => hasText(each) && isShown(each) && !each.disabled);
    const measured = [
      ...texts.map((each) => [each, ratio(each)]),
      ...texts.filter((each) => each.placeholder).map((each) => [each, ratio(each, "::placeholder")]),
    ];
    return measured
      .filter(([, found]) => found < 4.5)
      .map(([each, found]) => `Contrast of ${found.toFixed(2)} in ${describe(each)}`);
  }

  function unfold(selector) {
    all(selector).forEach((each) => (each.open = true));
    document.activeElement.blur();
    showedFocus.clear();
  }

  return { width, focus, contrast, unfold, stopsLeft: () => new Set(unreached().map(stopOf)).size };
})();
