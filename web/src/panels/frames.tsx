import { Empty } from "../ui/Query";

export function FramesPanel() {
  return <Empty title="FramesPanel" />;
}
