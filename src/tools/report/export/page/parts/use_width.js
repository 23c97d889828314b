import { useLayoutEffect, useState } from "../libraries.js";

/** The inner width of an element. It also follows a scroll bar, which no resize event reports. */
export function useWidth(ref) {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const node = ref.current;
    const measure = () => setWidth(node.clientWidth);
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    measure();
    observer.observe(node);
    return () => observer.disconnect();
  }, [ref]);
  return width;
}
