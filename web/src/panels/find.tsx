import { Empty } from "../ui/Query";

export function FindPanel() {
  return <Empty title="FindPanel" />;
}
