import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";

const NOTICE_MS = 1500;

/** True around results that a run under way is about to replace, which must not be taken away. */
export const IsStale = createContext(false);

/** For a button whose place another takes, which the second click of a double click would hit. */
export const firstClick =
  (onClick: () => void) =>
  ({ detail }: MouseEvent): void => {
    if (detail <= 1) onClick();
  };

/** A page that is served over plain HTTP has no clipboard API. */
async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const supply = (event: ClipboardEvent): void => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    addEventListener("copy", supply);
    const isCopied = document.execCommand("copy");
    removeEventListener("copy", supply);
    return isCopied;
  }
}

interface CopyButtonProps {
  text: string | (() => string);
  what?: string;
  children?: ComponentChildren;
}

/** @param props.what Tells it from other copy buttons, for those who cannot see its place. */
export function CopyButton({ text, what, children = "Copy" }: CopyButtonProps): JSX.Element {
  const [notice, setNotice] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setNotice(undefined), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  const onClick = async () =>
    setNotice((await copy(typeof text === "string" ? text : text())) ? "Copied" : "Not copied");
  return (
    <button
      type="button"
      class={what ? "small" : undefined}
      aria-live="polite"
      disabled={useContext(IsStale)}
      onClick={onClick}
    >
      {notice ?? children}
      {what && <span class="unseen"> {what}</span>}
    </button>
  );
}

export function DownloadButton(props: {
  onClick(): void;
  title?: string;
  children: ComponentChildren;
}): JSX.Element {
  return <button type="button" disabled={useContext(IsStale)} {...props} />;
}

export function FileButton(props: {
  onFiles(files: File[]): void;
  children: ComponentChildren;
}): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button onClick={() => input.current?.click()}>{props.children}</Button>
      <input
        ref={input}
        type="file"
        hidden
        multiple
        onChange={({ currentTarget }) => {
          props.onFiles([...(currentTarget.files ?? [])]);
          // Lets the same file be chosen again.
          currentTarget.value = "";
        }}
      />
    </>
  );
}

export function Button({ onClick, children }: { onClick(): void; children: ComponentChildren }): JSX.Element {
  return (
    <button type="button" onClick={onClick}>
      {children}
    </button>
  );
}

export function RemoveButton({
  what,
  onClick,
  ...rest
}: {
  what: string;
  disabled: boolean;
  onClick(): void;
}): JSX.Element {
  return (
    <button type="button" class="plain" aria-label={`Remove ${what}`} onClick={firstClick(onClick)} {...rest}>
      ×
    </button>
  );
}
