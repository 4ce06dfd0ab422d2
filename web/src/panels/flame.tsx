import { Empty } from "../ui/Query";

export function FlamePanel() {
  return <Empty title="FlamePanel" />;
}
