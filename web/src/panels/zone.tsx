import { Empty } from "../ui/Query";

export function ZonePanel() {
  return <Empty title="ZonePanel" />;
}
