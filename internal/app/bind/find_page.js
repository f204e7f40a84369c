// Runs in the target's page. The workflow bar is eight elements with a text each, one of which names schema linking.
(() => {
  const selectors = (element) => {
    const tag = element.localName;
    const holder = element.parentElement?.closest("[id]");
    return [
      element.dataset?.testid && `[data-testid=${JSON.stringify(element.dataset.testid)}]`,
      ...[...element.classList].map((name) => `.${CSS.escape(name)}`),
      holder && `#${CSS.escape(holder.id)} ${tag}`,
      ...[...(element.parentElement?.classList ?? [])].map((name) => `.${CSS.escape(name)} > ${tag}`),
    ].filter(Boolean);
  };
  const Labels = [];
  for (const Selector of new Set([...document.body.querySelectorAll("*")].flatMap(selectors))) {
    const elements = [...document.querySelectorAll(Selector)];
    for (const Attribute of elements.length === 8 ? ["", "title", "aria-label"] : []) {
      const texts = elements.map((element) => (Attribute ? element.getAttribute(Attribute) : element.textContent)?.trim() ?? "");
      if (texts.every(Boolean) && texts.some((text) => /schema.?link/i.test(text))) {
        Labels.push({ Selector, Attribute, size: texts.join("").length });
      }
    }
  }
  const Buttons = [...document.querySelectorAll("button, summary, [role=button], [role=tab]")]
    .map((element) => (element.id ? `#${CSS.escape(element.id)}` : selectors(element)[0]))
    .filter(Boolean);
  return { Labels: Labels.sort((a, b) => a.size - b.size), Buttons: [...new Set(Buttons)] };
})()
