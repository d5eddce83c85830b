// The guest holds the nodes of a list, so that it keeps its place while the page changes under it.

ops.matches = ({ selector }) => all(parse(selector));

ops.recordsOf = (args, call) => records(/** @type {Element[]} */ (call.nodes), args);

ops.within = ({ css }, call) => {
  checkCss(css);
  return [...subject(call).querySelectorAll(css)];
};

/** Gives the reason why it could not click, if there is one. */
ops.clickWithin = ({ css }, call) => {
  checkCss(css);
  if (!subject(call).isConnected) return 'container no longer in the page';
  const found = subject(call).querySelector(css);
  return found ? click(found) : 'subSel not found';
};
