// Preact and htm, which page.html loads before the page's own script.
// In an `html` template every ${value} is set as text, so names from the program stay text.

const loaded = /** @type {any} */ (globalThis);

export const { render } = loaded.preact;
export const { useEffect, useLayoutEffect, useMemo, useRef, useState } = loaded.preactHooks;
export const html = loaded.htm.bind(loaded.preact.h);
