import { Empty } from "../ui/Query";

export function MemoryPanel() {
  return <Empty title="MemoryPanel" />;
}
