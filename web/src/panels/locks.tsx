import { Empty } from "../ui/Query";

export function LocksPanel() {
  return <Empty title="LocksPanel" />;
}
