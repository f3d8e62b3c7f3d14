import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** An element's width in CSS pixels, which is 0 until it is laid out. */
export function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const target = element.current as HTMLElement;
    // Drawing at once could resize what is being observed.
    const observer = new ResizeObserver(() => requestAnimationFrame(() => setWidth(target.clientWidth)));
    observer.observe(target);
    setWidth(target.clientWidth);
    return () => observer.disconnect();
  }, []);
  return width;
}
