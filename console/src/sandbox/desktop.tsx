import type { VNode } from "preact";
import { call, route } from "../api";
import { useLoad } from "../hooks";
import type { Picture, Sandbox } from "../model";
import { Action } from "../ui/controls";
import { Empty, Loaded, Outward, Pictures } from "../ui/display";

export function Desktop({ sandbox }: { sandbox: Sandbox }): VNode {
  const view = useLoad(
    () =>
      call<{ images: Picture[]; url: string }>("POST", route`/sandboxes/${sandbox.id}/desktop`, {
        action: "screenshot",
      }),
    [],
  );
  if (view.error && !view.data) return <Empty title="No desktop to show">{view.error}</Empty>;
  return (
    <Loaded from={view}>
      {({ images, url }) => (
        <>
          <div class="heading">
            <Outward url={url}>Take the mouse and keyboard</Outward>
            <Action label="Refresh" run={() => Promise.resolve()} />
          </div>
          <Pictures images={images} label="The desktop" />
        </>
      )}
    </Loaded>
  );
}
